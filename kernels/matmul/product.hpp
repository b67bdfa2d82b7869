#pragma once

#include <cstdint>

#include "base/launch_shape.hpp"
#include "kernels/queue.hpp"
#include "numeric/dtype.hpp"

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

using Launcher = LaunchShape (*)(Queue, const Product&);

// Any GPU, dtype, shape and pitch.
LaunchShape launch_portable_cores(Queue queue, const Product& product);

// The others need rows that start on 16-byte boundaries, and sizes from 1 to this.
inline constexpr std::uint64_t largest_aligned_size = std::uint64_t{1} << 30;

LaunchShape launch_ampere_tensor(Queue queue, const Product& product);  // f16, bf16, tf32
LaunchShape launch_hopper_cores(Queue queue, const Product& product);   // f32, i32
LaunchShape launch_hopper_f64(Queue queue, const Product& product);
LaunchShape launch_hopper_half(Queue queue, const Product& product);  // f16, bf16
LaunchShape launch_hopper_tf32(Queue queue, const Product& product);

}  // namespace gridrun::matmul
