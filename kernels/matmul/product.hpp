// What every matmul kernel is asked for.
#pragma once

#include <cstdint>

#include "base/launch_shape.hpp"
#include "kernels/split_k.hpp"
#include "numeric/dtype.hpp"

namespace gridrun::matmul {

// A row-major array whose rows start `pitch` elements apart.
struct Operand {
  const void* data = nullptr;
  std::uint64_t rows = 0;
  std::uint64_t columns = 0;
  std::uint64_t pitch = 0;
};

// The packed c [ranges, m, n] = a [m, k] x b [k, n], with one product for each range of k.
struct Product {
  Dtype dtype = Dtype::f32;
  Operand a;
  Operand b;
  void* c = nullptr;
  KRanges ranges;
  bool f32_output = false;  // where c would hold 16-bit floats
  unsigned multiprocessors = 0;
  unsigned clusters_of_four = 0;  // that the GPU runs at once

  [[nodiscard]] GRIDRUN_HOST_DEVICE std::uint64_t m() const { return a.rows; }
  [[nodiscard]] GRIDRUN_HOST_DEVICE std::uint64_t n() const { return b.columns; }
  [[nodiscard]] GRIDRUN_HOST_DEVICE std::uint64_t k() const { return a.columns; }
};

// The bytes of an element of c before any rounding to 16 bits.
constexpr unsigned sum_bytes(Dtype dtype) { return dtype == Dtype::f64 ? 8 : 4; }

}  // namespace gridrun::matmul
