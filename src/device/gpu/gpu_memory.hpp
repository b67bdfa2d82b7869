// A GPU's memory, and the streams that copy to and from it.
#pragma once

#include <vector>

#include "case/device.hpp"
#include "device/gpu/isolated_block.hpp"
#include "kernels/launch_stream.hpp"

namespace gridrun {

// CUDA keeps the current GPU for each thread apart.
inline void select_gpu(int index) { check_cuda(cudaSetDevice(index), "selecting the GPU"); }

class GpuCopyStream : public CopyStream {
 public:
  [[nodiscard]] cudaStream_t handle() const { return stream_.get(); }

  Bytes staging() override { return {staging_.get(), staging_bytes}; }
  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override;
  void fill(std::byte* to, std::byte value, std::size_t bytes) override;
  void wait() override;

 private:
  GpuStream stream_ = create_stream();
  PinnedMemory staging_ = allocate_pinned_memory(staging_bytes);
};

class GpuMemory : public Memory {
 public:
  explicit GpuMemory(int gpu);

  std::vector<Bytes> allocate(std::span<const std::uint64_t> sizes, bool exact) override;
  std::uint64_t free_bytes(std::uint64_t enough) override;
  CopyStream& stream(unsigned thread) override;
  std::optional<std::uint64_t> first_difference(const std::byte* left, const std::byte* right,
                                                std::uint64_t bytes) override;
  const std::byte* first_unlike(std::span<const Bytes> stretches, std::byte value) override;

  // Stream 0, on which kernels run.
  [[nodiscard]] LaunchStream queue() const { return {streams_[0]->handle()}; }

 private:
  // The least value that the kernels which `launch` queues put in a word that starts as all ones.
  std::uint64_t least_found(const std::function<void(unsigned long long*)>& launch);

  int gpu_;
  std::vector<std::unique_ptr<GpuCopyStream>> streams_;
  // Kept from case to case while their sizes fit, which spares small sweeps the driver's work.
  std::vector<std::unique_ptr<IsolatedBlock>> blocks_;
  std::vector<GpuAllocation> exact_blocks_;
  GpuAllocation found_;
  std::uint64_t last_found_ = 0;  // what found_ holds
};

}  // namespace gridrun
