// The tuned matrix product, as the host starts it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/launch_shape.hpp"
#include "kernels/launch_stream.hpp"
#include "kernels/matmul/plan.hpp"
#include "numeric/dtype.hpp"

namespace gridrun {

// Packed row-major arrays that start on a 256-byte boundary: c [m, n] = a [m, k] x b [k, n].
struct MatmulArguments {
  Dtype dtype = Dtype::f32;
  const void* a = nullptr;
  const void* b = nullptr;
  void* c = nullptr;
  std::uint64_t m = 0;
  std::uint64_t n = 0;
  std::uint64_t k = 0;
  void* workspace = nullptr;  // of tuned_workspace_bytes(), holding anything
  // Take the kernels of an older GPU (75, 80) than the current one; 0 takes the best.
  int highest_architecture = 0;
  // Choose tiles as for this many multiprocessors, so that a small product can reach the large
  // ones; 0 takes the GPU's count.
  unsigned multiprocessors = 0;
  std::uint64_t split_k = 1;           // as KRanges(k, split_k) in split_k.hpp defines it
  bool f32_output = false;             // c holds the f32 sums where it would hold 16-bit floats
  const matmul::Plan* plan = nullptr;  // one of tuned_plans(), in place of the cost model's choice
};

// Every tile and schedule that the current GPU has for this product: none if it takes the portable
// kernel. Ignores the pointers.
std::vector<matmul::Plan> tuned_plans(const MatmulArguments& arguments);

// The one of those that launch_tuned takes.
std::optional<matmul::Plan> tuned_plan(const MatmulArguments& arguments);

// For the current GPU. Ignores the pointers.
std::uint64_t tuned_workspace_bytes(const MatmulArguments& arguments);

// `m` and `n` are above 0, and `k` may be 0. Returns the shape of the kernel that multiplies.
LaunchShape launch_tuned(LaunchStream queue, const MatmulArguments& arguments);

}  // namespace gridrun
