#pragma once

#include <cstdint>
#include <utility>

#include "array/source.hpp"
#include "base/file.hpp"
#include "formats/file_formats.hpp"

namespace gridrun {

// Packed elements from `offset` to the end of a file. The file is open only during a read, since
// a sweep may name more files than a process can keep open.
class FileSpan : public Source {
 public:
  FileSpan(const InputFile& file, std::uint64_t offset, std::size_t element_size)
      : path_(file.path()), file_size_(file.size()), offset_(offset), element_size_(element_size) {}

  [[nodiscard]] std::size_t element_size() const { return element_size_; }

  [[nodiscard]] InputFile open() const {
    InputFile file(path_);
    if (file.size() != file_size_) refuse_file(path_, "it changed while it was in use");
    return file;
  }

  void read_from(const InputFile& file, std::uint64_t first, Bytes into) const {
    file.read_at(offset_ + (first * element_size_), into);
  }

  void read(std::uint64_t first, Bytes into) const override { read_from(open(), first, into); }

 private:
  Path path_;
  std::uint64_t file_size_;
  std::uint64_t offset_;
  std::size_t element_size_;
};

}  // namespace gridrun
