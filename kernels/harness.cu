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

struct Stretches {
  static constexpr unsigned most = 16;
  const unsigned char* starts[most];
  std::uint64_t sizes[most];
};

// One row of blocks for each stretch. A thread takes 16 aligned bytes, some of which may lie
// outside.
__global__ void find_unlike_kernel(Stretches stretches, unsigned char value,
                                   unsigned long long* first) {
  const auto start = reinterpret_cast<std::uint64_t>(stretches.starts[blockIdx.y]);
  const std::uint64_t end = start + stretches.sizes[blockIdx.y];
  const std::uint64_t step = std::uint64_t{gridDim.x} * blockDim.x * 16;
  const unsigned word = value * 0x01010101U;
  for (auto at = (start / 16 + blockIdx.x * blockDim.x + threadIdx.x) * 16; at < end; at += step) {
    const uint4 got = *reinterpret_cast<const uint4*>(at);
    if (got.x == word && got.y == word && got.z == word && got.w == word) continue;
    for (std::uint64_t byte = max(at, start); byte < min(at + 16, end); ++byte) {
      if (*reinterpret_cast<const unsigned char*>(byte) != value) atomicMin(first, byte);
    }
  }
}

// NaN shows in a sum, even times zero, but min and max pass over it. So huge values of both signs
// lie between. The same words are NaN or huge in every float type, and extreme as integers.
__global__ void fill_shared_kernel(bool zeros, unsigned words) {
  extern __shared__ volatile unsigned shared_words[];
  for (unsigned i = threadIdx.x; i < words; i += blockDim.x) {
    const unsigned poison = i % 2 == 0 ? 0x7fffffffU : i % 4 == 1 ? 0x7f7f7f7fU : 0xff7fff7fU;
    shared_words[i] = zeros ? 0 : poison;
  }
  // Staying a moment makes each block take a multiprocessor of its own.
  const unsigned long long until = nanoseconds() + 2000;
  while (nanoseconds() < until) {
  }
}

}  // namespace

void launch_gate(LaunchStream queue, const volatile unsigned* open) {
  launch(queue, gate_kernel, {}, open);
}

void launch_find_difference(LaunchStream queue, const void* left, const void* right,
                            std::uint64_t bytes, unsigned long long* first) {
  constexpr std::uint64_t threads = 256;
  const LaunchShape shape{{std::max<std::uint64_t>(1, ceil_div(bytes, threads * 16))}, {threads}};
  launch(queue, find_difference_kernel, shape, static_cast<const unsigned char*>(left),
         static_cast<const unsigned char*>(right), bytes, first);
}

void launch_find_unlike(LaunchStream queue, std::span<const Bytes> stretches, unsigned char value,
                        unsigned long long* first) {
  while (!stretches.empty()) {
    Stretches batch = {};
    unsigned count = 0;
    for (; count < Stretches::most && count < stretches.size(); ++count) {
      batch.starts[count] = reinterpret_cast<const unsigned char*>(stretches[count].data());
      batch.sizes[count] = stretches[count].size();
    }
    launch(queue, find_unlike_kernel, {{128, count}, {512}}, batch, value, first);
    stretches = stretches.subspan(count);
  }
}

void launch_fill_shared(LaunchStream queue, bool zeros, unsigned multiprocessors,
                        std::uint64_t bytes) {
  launch(queue, fill_shared_kernel, {{multiprocessors}, {1024}, bytes}, zeros,
         static_cast<unsigned>(bytes / sizeof(unsigned)));
}

}  // namespace gridrun
