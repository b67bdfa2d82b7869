#pragma once

#include "device/device.hpp"

namespace gridrun {

// Creates no context.
DeviceInfo describe_gpu(int index);

}  // namespace gridrun
