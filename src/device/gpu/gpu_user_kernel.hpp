// A user's kernel on a GPU. Its library has a CUDA runtime of its own, which alone knows the
// kernel, so each step goes through a function that the wrapper exports.
#pragma once

#include "device/gpu/gpu_timer.hpp"

namespace gridrun {

// Compiles it if need be, and refuses a launch shape that it cannot take on this GPU.
std::unique_ptr<LoadedProgram> load_user_kernel(const UserKernel& kernel, const LaunchShape& shape,
                                                std::span<const Buffer> buffers,
                                                const DeviceInfo& gpu, GpuTimer& timer);

}  // namespace gridrun
