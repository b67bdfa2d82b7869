#pragma once

#include <string>
#include <vector>

#include "formats/array_file.hpp"
#include "support/picks.hpp"
#include "support/scratch.hpp"

namespace gridrun::test {

template <class T>
std::string bytes_of_values(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string read_file_bytes(const ArrayFile& file, Dtype dtype, const Shape& shape,
                                   bool cast = false) {
  const SharedSource source = file.source(dtype, shape, cast);
  std::string bytes(element_count(shape) * size_of(dtype), '?');
  source->read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

// The file's own shape and its elements, "[2] 1 2.5", or else why it is refused.
inline std::string describe_file(const Path& name, std::string_view content, Dtype dtype,
                                 bool cast = false, const FileOptions& options = {}) {
  Scratch scratch;
  try {
    const auto file = open_array_file(scratch.write(name, content), options);
    const Shape shape = file->shape(dtype, false);
    const std::string bytes = read_file_bytes(*file, dtype, shape, cast);
    std::string text = format_shape(shape);
    for (std::size_t offset = 0; offset < bytes.size(); offset += size_of(dtype)) {
      text += ' ' + format_element(dtype, reinterpret_cast<const std::byte*>(&bytes[offset]));
    }
    return text;
  } catch (const BadInput& error) {
    return std::string(error.what()).substr(scratch.folder().native().size() + 1);
  }
}

}  // namespace gridrun::test
