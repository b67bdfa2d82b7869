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

__device__ void report(LeastFound found, std::uint64_t value) {
  if (atomicMin(found.value, value) == ~0ULL) *found.any = 1;
}

__global__ void find_difference_kernel(const unsigned char* left, const unsigned char* right,
                                       std::uint64_t bytes, LeastFound found) {
  const std::uint64_t offset = (blockIdx.x * std::uint64_t{blockDim.x} + threadIdx.x) * 16;
  if (offset + 16 <= bytes) {
    const uint4 a = *reinterpret_cast<const uint4*>(left + offset);
    const uint4 b = *reinterpret_cast<const uint4*>(right + offset);
    if (a.x == b.x && a.y == b.y && a.z == b.z && a.w == b.w) return;
  }
  for (std::uint64_t at = offset; at < offset + 16 && at < bytes; ++at) {
    if (left[at] == right[at]) continue;
    report(found, at);
    return;
  }
}

struct MarkingBatch {
  static constexpr unsigned most = 24;
  GpuMarking markings[most];
};

// Shares a marking out over one row of blocks. A long stretch of one value goes 16 aligned bytes
// at a time to `whole`, which says whether it has dealt with them. All else goes to `single`.
template <class Whole, class Single>
__device__ void for_each_marked(const GpuMarking& marking, Whole whole, Single single) {
  const std::uint64_t thread = blockIdx.x * blockDim.x + threadIdx.x;
  const std::uint64_t threads = std::uint64_t{gridDim.x} * blockDim.x;
  if (marking.pattern != nullptr) {
    for (auto i = thread; i < marking.bytes; i += threads) {
      single(marking.start + i, marking.pattern[i]);
    }
    return;
  }
  const auto start = reinterpret_cast<std::uint64_t>(marking.start);
  const std::uint64_t end = start + marking.bytes;
  const unsigned word = static_cast<unsigned>(marking.value) * 0x01010101U;
  for (auto at = (start / 16 + thread) * 16; at < end; at += threads * 16) {
    if (at >= start && at + 16 <= end && whole(reinterpret_cast<uint4*>(at), word)) continue;
    for (std::uint64_t byte = max(at, start); byte < min(at + 16, end); ++byte) {
      single(reinterpret_cast<std::byte*>(byte), marking.value);
    }
  }
}

__global__ void mark_kernel(const __grid_constant__ MarkingBatch batch) {
  for_each_marked(
      batch.markings[blockIdx.y],
      [](uint4* place, unsigned word) {
        *place = {word, word, word, word};
        return true;
      },
      [](std::byte* place, std::byte value) { *place = value; });
}

__global__ void find_changed_kernel(const __grid_constant__ MarkingBatch batch, LeastFound found) {
  for_each_marked(
      batch.markings[blockIdx.y],
      [](const uint4* place, unsigned word) {
        const uint4 got = *place;
        return got.x == word && got.y == word && got.z == word && got.w == word;
      },
      [&](const std::byte* place, std::byte value) {
        if (*place != value) report(found, reinterpret_cast<std::uint64_t>(place));
      });
}

template <class Kernel, class... Arguments>
void launch_over(LaunchStream queue, std::span<const GpuMarking> markings, Kernel* kernel,
                 const Arguments&... arguments) {
  while (!markings.empty()) {
    MarkingBatch batch = {};
    const std::size_t count = std::min<std::size_t>(MarkingBatch::most, markings.size());
    std::copy_n(markings.begin(), count, batch.markings);
    launch(queue, kernel, {{64, count}, {512}}, batch, arguments...);
    markings = markings.subspan(count);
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
                            std::uint64_t bytes, LeastFound found) {
  constexpr std::uint64_t threads = 256;
  const LaunchShape shape{{std::max<std::uint64_t>(1, ceil_div(bytes, threads * 16))}, {threads}};
  launch(queue, find_difference_kernel, shape, static_cast<const unsigned char*>(left),
         static_cast<const unsigned char*>(right), bytes, found);
}

void launch_mark(LaunchStream queue, std::span<const GpuMarking> markings) {
  launch_over(queue, markings, mark_kernel);
}

void launch_find_changed(LaunchStream queue, std::span<const GpuMarking> markings,
                         LeastFound found) {
  launch_over(queue, markings, find_changed_kernel, found);
}

void launch_fill_shared(LaunchStream queue, bool zeros, unsigned multiprocessors,
                        std::uint64_t bytes) {
  launch(queue, fill_shared_kernel, {{multiprocessors}, {1024}, bytes}, zeros,
         static_cast<unsigned>(bytes / sizeof(unsigned)));
}

}  // namespace gridrun
