#include "record/kept_files.hpp"

#include "array/digest.hpp"
#include "formats/array_file.hpp"

namespace gridrun {
namespace {

bool still_matches(const Path& path, const Json& array) {
  // Text does not keep a NaN's payload, so it has a digest of its own bytes.
  if (array.contains("file_digest")) return array["file_digest"] == digest_of_file(path);
  const Dtype dtype = parse_dtype(array.at("dtype").get<std::string>()).value_or(Dtype::u8);
  const Shape shape = array.at("shape");
  const SharedSource source = open_array_file(path)->source(dtype, shape, false);
  const std::uint64_t bytes = element_count(shape) * size_of(dtype);
  const HostMemory block(std::min<std::uint64_t>(bytes, 256 << 10));
  Hasher hasher;
  for (std::uint64_t offset = 0; offset < bytes; offset += block.bytes().size()) {
    const Bytes part = block.bytes().first(std::min(block.bytes().size(), bytes - offset));
    source->read(offset / size_of(dtype), part);
    hasher.add(part);
  }
  return array.at("digest") == hasher.digest();
}

}  // namespace

std::vector<FileProblem> check_kept_files(const RunFolder& run, const Result& result) {
  std::vector<FileProblem> problems;
  if (result.line.find(R"("file":")") == std::string::npos) return problems;
  const Json fields = result.json();
  for (const char* const side : {"inputs", "outputs"}) {
    for (const Json& array : fields.at(side)) {
      if (!array.contains("file") || array["file"].is_null()) continue;
      const Path path = run.inside(array["file"]);
      try {
        if (!still_matches(path, array)) problems.push_back({array["file"]});
      } catch (const BadInput&) {
        std::error_code ignored;
        problems.push_back({array["file"], !std::filesystem::exists(path, ignored)});
      }
    }
  }
  return problems;
}

}  // namespace gridrun
