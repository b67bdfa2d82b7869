// Asks CUDA what a GPU is.
#pragma once

#include "device/devices.hpp"

namespace gridrun {

// Creates no context.
DeviceInfo query_gpu(int index);

}  // namespace gridrun
