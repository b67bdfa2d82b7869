// Patterns and timed copies on a GPU, with pinned memory on the host's side.
#pragma once

#include "device/cpu/host_test_memory.hpp"
#include "device/gpu/gpu_timer.hpp"

namespace gridrun {

class GpuTestMemory : public TestMemory {
 public:
  GpuTestMemory(int gpu, GpuTimer& timer);

  Bytes allocate(MemoryPlace place, std::uint64_t bytes) override;
  double write(MemoryPlace place, Bytes block, WordPattern pattern) override;
  PatternCheck check(MemoryPlace place, ConstBytes block, WordPattern pattern) override;
  double copy(Bytes to, ConstBytes from) override;

 private:
  Bytes allocate_on_peer(std::uint64_t bytes);

  int gpu_;
  GpuTimer& timer_;
  HostTestMemory host_;
  std::vector<GpuAllocation> blocks_;
  std::vector<PinnedMemory> pinned_blocks_;
  GpuAllocation wrong_;
};

}  // namespace gridrun
