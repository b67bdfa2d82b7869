#include <algorithm>

#include "kernels/launch.cuh"
#include "kernels/word_patterns.hpp"

namespace gridrun {
namespace {

constexpr unsigned block_threads = 256;
// Enough loads in flight to fill the memory's queues.
constexpr unsigned pairs_per_thread = 4;

__device__ std::uint64_t pair_index(unsigned step) {
  return (std::uint64_t{blockIdx.x} * pairs_per_thread + step) * block_threads + threadIdx.x;
}

__global__ void write_pattern_kernel(ulonglong2* pairs, std::uint64_t count, WordPattern pattern) {
  for (unsigned step = 0; step < pairs_per_thread; ++step) {
    const std::uint64_t i = pair_index(step);
    if (i < count) pairs[i] = {pattern.word(2 * i), pattern.word(2 * i + 1)};
  }
}

__device__ void note_if_wrong(std::uint64_t index, std::uint64_t bits, WrongWords* wrong) {
  if (bits == 0) return;
  atomicAdd(&wrong->count, 1);
  atomicMin(&wrong->first, index);
  atomicOr(&wrong->bits, bits);
}

__global__ void check_pattern_kernel(const ulonglong2* pairs, std::uint64_t count,
                                     WordPattern pattern, WrongWords* wrong) {
  ulonglong2 got[pairs_per_thread] = {};
  for (unsigned step = 0; step < pairs_per_thread; ++step) {
    if (pair_index(step) < count) got[step] = pairs[pair_index(step)];
  }
  for (unsigned step = 0; step < pairs_per_thread && pair_index(step) < count; ++step) {
    const std::uint64_t i = 2 * pair_index(step);
    note_if_wrong(i, got[step].x ^ pattern.word(i), wrong);
    note_if_wrong(i + 1, got[step].y ^ pattern.word(i + 1), wrong);
  }
}

LaunchShape shape_for(std::uint64_t pairs) {
  return {{std::max<std::uint64_t>(1, ceil_div(pairs, block_threads * pairs_per_thread))},
          {block_threads}};
}

}  // namespace

void launch_write_pattern(LaunchStream queue, void* words, std::uint64_t count,
                          WordPattern pattern) {
  launch(queue, write_pattern_kernel, shape_for(count / 2), static_cast<ulonglong2*>(words),
         count / 2, pattern);
}

void launch_check_pattern(LaunchStream queue, const void* words, std::uint64_t count,
                          WordPattern pattern, WrongWords* wrong) {
  launch(queue, check_pattern_kernel, shape_for(count / 2), static_cast<const ulonglong2*>(words),
         count / 2, pattern, wrong);
}

}  // namespace gridrun
