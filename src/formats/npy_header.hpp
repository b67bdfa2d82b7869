#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "base/shape.hpp"
#include "numeric/dtype.hpp"

namespace gridrun {

struct NpyType {
  char kind = 'f';  // NumPy's letter: f, i, u, b for bool, or V for ml_dtypes' bfloat16
  std::size_t size = 4;
  std::string_view name;
  std::optional<Dtype> dtype;  // if gridrun has it
};

struct NpyHeader {
  NpyType type;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  std::uint64_t data_offset = 0;
};

// Also checks that the file holds just the elements that its header promises.
NpyHeader read_npy_header(const InputFile& file);

// All that comes before the elements.
std::string format_npy_header(Dtype dtype, const Shape& shape);

}  // namespace gridrun
