// Access to the bytes that hold an array, whether a file or an archive's member has them.
#pragma once

#include <cstdint>
#include <functional>

#include "array/source.hpp"
#include "base/file.hpp"

namespace gridrun {

// Fills `into` from `offset` on. Threads may share it.
using ReadBytes = std::function<void(std::uint64_t offset, Bytes into)>;
// A file is open only while its reader lives, since a sweep may name more files than a process
// can keep open.
using OpenBytes = std::function<ReadBytes()>;

// Reading throws BadInput if the file is no longer what `file` was when it was opened.
OpenBytes bytes_of_file(const InputFile& file);

// Elements that follow each other, from `offset` on.
struct PackedElements {
  OpenBytes open;
  std::uint64_t offset = 0;
  std::size_t element_size = 1;

  void read(const ReadBytes& bytes, std::uint64_t first, Bytes into) const {
    bytes(offset + (first * element_size), into);
  }
};

SharedSource packed_source(PackedElements elements);

}  // namespace gridrun
