#include "device/gpu/gpu_memory.hpp"

#include "base/parallel.hpp"
#include "kernels/harness.hpp"

namespace gridrun {

void GpuCopyStream::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle()), "copying");
}

void GpuCopyStream::fill(std::byte* to, std::byte value, std::size_t bytes) {
  check_cuda(cudaMemsetAsync(to, static_cast<int>(value), bytes, handle()), "filling memory");
}

void GpuCopyStream::wait() { check_cuda(cudaStreamSynchronize(handle()), "copying"); }

GpuMemory::GpuMemory(int gpu) : gpu_(gpu), streams_(thread_count()) {
  streams_[0] = std::make_unique<GpuCopyStream>();
}

std::vector<std::byte*> GpuMemory::allocate(std::span<const std::uint64_t> sizes, bool exact) {
  select_gpu(gpu_);
  std::vector<std::byte*> blocks;
  exact_blocks_.clear();
  if (exact) {
    for (const std::uint64_t size : sizes) {
      blocks.push_back(exact_blocks_.emplace_back(allocate_gpu_memory(size)).get());
    }
    return blocks;
  }
  std::vector<std::uint64_t> offsets;
  std::uint64_t total = 0;
  for (const std::uint64_t size : sizes) {
    offsets.push_back(std::exchange(total, total + (ceil_div(size, 256) * 256)));
  }
  if (total > arena_bytes_) {
    // The driver hands out 2 MiB pages anyway; asking for whole ones spares small sweeps from
    // allocating for every case.
    constexpr std::uint64_t page = 2 << 20;
    arena_.reset();
    arena_bytes_ = 0;
    arena_ = allocate_gpu_memory(ceil_div(total, page) * page);
    arena_bytes_ = ceil_div(total, page) * page;
  }
  for (const std::uint64_t offset : offsets) blocks.push_back(arena_.get() + offset);
  return blocks;
}

std::uint64_t GpuMemory::free_bytes(std::uint64_t enough) {
  select_gpu(gpu_);
  if (enough <= arena_bytes_) return arena_bytes_;
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return free + arena_bytes_;
}

CopyStream& GpuMemory::stream(unsigned thread) {
  select_gpu(gpu_);
  if (!streams_.at(thread)) streams_[thread] = std::make_unique<GpuCopyStream>();
  return *streams_[thread];
}

std::optional<std::uint64_t> GpuMemory::first_difference(const std::byte* left,
                                                         const std::byte* right,
                                                         std::uint64_t bytes) {
  CopyStream& copies = stream(0);
  if (!difference_) difference_ = allocate_gpu_memory(sizeof(std::uint64_t));
  copies.fill(difference_.get(), std::byte{0xff}, sizeof(std::uint64_t));
  launch_find_difference(queue(), left, right, bytes,
                         reinterpret_cast<unsigned long long*>(difference_.get()));
  const std::uint64_t offset =
      elements_of<std::uint64_t>(copies.fetch(difference_.get(), sizeof(std::uint64_t)))[0];
  return offset < bytes ? std::optional(offset) : std::nullopt;
}

}  // namespace gridrun
