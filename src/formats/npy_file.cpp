#include "formats/file_formats.hpp"
#include "formats/npy_header.hpp"

namespace gridrun {

std::unique_ptr<ArrayFile> open_npy_file(const InputFile& file, const FileOptions& /*options*/) {
  const OpenBytes bytes = bytes_of_file(file);
  const auto read_prefix = [&](Bytes into) { bytes()(0, into); };
  return open_stored_array(read_npy_header(file.path(), file.size(), read_prefix),
                           [bytes] { return OpenBytes(bytes); });
}

}  // namespace gridrun
