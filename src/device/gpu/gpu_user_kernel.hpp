// A user's kernel or launcher on a GPU.
#pragma once

#include "device/gpu/gpu_timer.hpp"

namespace gridrun {

// Compiles it if need be, and refuses a launch shape that it cannot take on this GPU.
std::unique_ptr<LoadedProgram> load_user_kernel(const UserKernel& kernel, const LaunchShape& shape,
                                                std::span<const Buffer> buffers,
                                                const DeviceInfo& gpu, GpuTimer& timer);

}  // namespace gridrun
