// What a run's device will most likely be, for a process that must not touch CUDA. A worker whose
// GPU differs compiles for itself.
#pragma once

#include <functional>

#include "case/device_choice.hpp"

namespace gridrun {

// What `auto` will come to on this machine.
DeviceChoice likely_device(const DeviceChoice& choice);

// Calls `compile` with the architecture. Asking takes a fifth of a small build's time, so meanwhile
// it is called with the last answer, and then again only if the new one differs.
void with_likely_architecture(const DeviceChoice& device, const std::function<void(int)>& compile);

}  // namespace gridrun
