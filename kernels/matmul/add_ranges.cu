#include "kernels/launch.cuh"
#include "kernels/matmul/add_ranges.hpp"
#include "kernels/matmul/tiling.cuh"

namespace gridrun::matmul {
namespace {

constexpr unsigned block_threads = 256;
// Few threads have much to read, so each needs many loads in flight.
constexpr unsigned batch = 16;

template <class T>
__global__ void __launch_bounds__(block_threads)
    add_in_order(const arithmetic::Wide<T>* sums, std::uint64_t ranges, std::uint64_t count, T* c) {
  using Sum = arithmetic::Wide<T>;
  const std::uint64_t index = std::uint64_t{blockIdx.x} * block_threads + threadIdx.x;
  wait_for_previous_kernel();
  if (index >= count) return;
  Sum total = {};
  for (std::uint64_t first = 0; first < ranges; first += batch) {
    Sum terms[batch];
#pragma unroll
    for (unsigned i = 0; i < batch; ++i) {
      terms[i] = first + i < ranges ? __ldcg(&sums[(first + i) * count + index]) : Sum{};
    }
#pragma unroll
    for (const Sum term : terms) total += term;
  }
  c[index] = finish<T>(total);
}

template <class T>
void launch_as(LaunchStream queue, const Product& product, const void* sums) {
  const std::uint64_t count = product.m() * product.n();
  launch_with({.starts_early = true}, queue, add_in_order<T>,
              {{ceil_div(count, block_threads)}, {block_threads}},
              static_cast<const arithmetic::Wide<T>*>(sums), product.ranges.count(), count,
              static_cast<T*>(product.c));
}

}  // namespace

std::uint64_t range_sums_bytes(const Product& product) {
  if (product.ranges.count() == 1) return 0;
  // Too much for any GPU, but with room to add the rest of the workspace.
  constexpr std::uint64_t too_much = std::uint64_t{1} << 62;
  const std::uint64_t bytes = product.m() * product.n() * sum_bytes(product.dtype);
  return bytes > too_much / product.ranges.count() ? too_much : bytes * product.ranges.count();
}

void add_ranges(LaunchStream queue, const Product& product, const void* sums) {
  if (product.f32_output) return launch_as<float>(queue, product, sums);
  switch (product.dtype) {
    case Dtype::f64: return launch_as<double>(queue, product, sums);
    case Dtype::i8:
    case Dtype::i32: return launch_as<std::int32_t>(queue, product, sums);
    case Dtype::f16: return launch_as<F16>(queue, product, sums);
    case Dtype::f8e4m3:
    case Dtype::f8e5m2:
    case Dtype::bf16: return launch_as<Bf16>(queue, product, sums);
    default: return launch_as<float>(queue, product, sums);
  }
}

}  // namespace gridrun::matmul
