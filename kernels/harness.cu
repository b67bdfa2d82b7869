#include <algorithm>

#include "kernels/harness.hpp"
#include "kernels/launch.cuh"

namespace gridrun {
namespace {

__device__ unsigned long long nanoseconds() {
  unsigned long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void gate_kernel(const volatile unsigned* open) {
  const unsigned long long deadline = nanoseconds() + 10'000'000;
  while (*open == 0 && nanoseconds() < deadline) {
  }
}

__global__ void find_difference_kernel(const unsigned char* left, const unsigned char* right,
                                       std::uint64_t bytes, unsigned long long* first) {
  const std::uint64_t offset = (blockIdx.x * std::uint64_t{blockDim.x} + threadIdx.x) * 16;
  if (offset + 16 <= bytes) {
    const uint4 a = *reinterpret_cast<const uint4*>(left + offset);
    const uint4 b = *reinterpret_cast<const uint4*>(right + offset);
    if (a.x == b.x && a.y == b.y && a.z == b.z && a.w == b.w) return;
  }
  for (std::uint64_t at = offset; at < offset + 16 && at < bytes; ++at) {
    if (left[at] == right[at]) continue;
    atomicMin(first, at);
    return;
  }
}

}  // namespace

void launch_gate(Queue queue, const volatile unsigned* open) {
  launch(queue, gate_kernel, {}, open);
}

void launch_find_difference(Queue queue, const void* left, const void* right, std::uint64_t bytes,
                            unsigned long long* first) {
  constexpr std::uint64_t threads = 256;
  const LaunchShape shape{{std::max<std::uint64_t>(1, ceil_div(bytes, threads * 16))}, {threads}};
  launch(queue, find_difference_kernel, shape, static_cast<const unsigned char*>(left),
         static_cast<const unsigned char*>(right), bytes, first);
}

}  // namespace gridrun
