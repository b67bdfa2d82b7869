#pragma once

#include <cstdint>

#include "base/dtype.hpp"
#include "base/launch_shape.hpp"
#include "kernels/queue.hpp"

namespace gridrun::matmul {

// A row-major input whose rows start `pitch` elements apart.
struct Operand {
  const void* data = nullptr;
  std::uint64_t rows = 0;
  std::uint64_t columns = 0;
  std::uint64_t pitch = 0;
};

// What a kernel is asked for: the packed c [m, n] = a [m, k] x b [k, n].
struct Product {
  Dtype dtype = Dtype::f32;
  Operand a;
  Operand b;
  void* c = nullptr;
  unsigned multiprocessors = 0;

  [[nodiscard]] GRIDRUN_HOST_DEVICE std::uint64_t m() const { return a.rows; }
  [[nodiscard]] GRIDRUN_HOST_DEVICE std::uint64_t n() const { return b.columns; }
  [[nodiscard]] GRIDRUN_HOST_DEVICE std::uint64_t k() const { return a.columns; }
};

// Any GPU, dtype, shape and pitch.
LaunchShape launch_portable_cores(Queue queue, const Product& product);

}  // namespace gridrun::matmul
