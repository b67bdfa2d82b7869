// Times what is launched on a GPU by its own clock, without the host's launch overhead.
#pragma once

#include <functional>

#include "case/device.hpp"
#include "device/gpu/cuda_handles.hpp"
#include "kernels/launch_stream.hpp"

namespace gridrun {

class GpuTimer {
 public:
  GpuTimer(LaunchStream queue, const DeviceInfo& gpu);

  [[nodiscard]] LaunchStream queue() const { return queue_; }
  // Runs what `launch` queues to its end, and returns the milliseconds that it took.
  double time(const std::function<void(const LaunchStream&)>& launch, const RunOptions& options);

 private:
  void flush_cache();
  void fill_shared(const LaunchStream& queue, SharedMemory content) const;

  LaunchStream queue_;
  const DeviceInfo& gpu_;
  GpuEvent start_ = create_event();
  GpuEvent stop_ = create_event();
  PinnedMemory gate_ = allocate_pinned_memory(sizeof(unsigned));
  GpuAllocation cache_filler_;
};

}  // namespace gridrun
