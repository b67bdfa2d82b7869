// A GPU's memory, and the streams that copy to and from it.
#pragma once

#include <map>
#include <vector>

#include "case/device.hpp"
#include "device/gpu/isolated_block.hpp"
#include "kernels/harness.hpp"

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
  std::shared_ptr<std::byte> allocate_spare(std::uint64_t bytes) override;
  std::uint64_t free_bytes(std::uint64_t enough) override;
  CopyStream& stream(unsigned thread) override;
  std::optional<std::uint64_t> first_difference(const std::byte* left, const std::byte* right,
                                                std::uint64_t bytes) override;
  void mark(std::span<const Marking> markings) override;
  const std::byte* first_changed(std::span<const Marking> markings) override;

  // Stream 0, on which kernels run.
  [[nodiscard]] LaunchStream queue() const { return {streams_[0]->handle()}; }

 private:
  // What the kernels that `launch` queues have found, or all ones.
  std::uint64_t least_found(const std::function<void(LeastFound)>& launch);
  std::vector<GpuMarking> on_gpu(std::span<const Marking> markings);

  int gpu_;
  std::vector<std::unique_ptr<GpuCopyStream>> streams_;
  // Kept from case to case while their sizes fit, which spares small sweeps the driver's work.
  std::vector<std::unique_ptr<IsolatedBlock>> blocks_;
  std::vector<GpuAllocation> exact_blocks_;
  GpuAllocation found_;
  PinnedMemory any_found_ = allocate_pinned_memory(sizeof(unsigned));
  std::map<const std::byte*, GpuAllocation> patterns_;  // by their place in the host's memory
};

}  // namespace gridrun
