// Times a host function together with all that it queues on the GPU, on any stream. Unlike
// GpuTimer it cannot hold the GPU back until all is queued, since the function may wait for it.
#pragma once

#include <functional>

#include "device/gpu/cuda_handles.hpp"

namespace gridrun {

class LauncherTimer {
 public:
  LauncherTimer();

  // The GPU must be idle. Returns once it is again, with the milliseconds until then.
  double time(const std::function<void(cudaStream_t)>& launch);

 private:
  void mark_end_of_all_work();

  GpuStream stream_;
  GpuEvent start_ = create_event();
  GpuEvent stop_ = create_event();
  GpuEvent all_work_;
};

}  // namespace gridrun
