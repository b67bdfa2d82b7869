// The devices that this machine has, and the way from a job's choice to one of them.
#pragma once

#include <memory>
#include <vector>

#include "case/device.hpp"
#include "case/device_choice.hpp"
#include "device/driver.hpp"

namespace gridrun {

// Returns at once. If the device does not start, its members throw MachineFailure.
std::unique_ptr<Device> open_device(const DeviceChoice& choice);
// Whether open_device() would give a GPU.
bool chooses_gpu(const DeviceChoice& choice);

std::unique_ptr<Device> open_cpu();
// The build of a user's code that the CPU runs.
KernelVariant built_for_cpu(KernelVariant variant);
std::unique_ptr<Device> open_gpu(int index);

// These throw MachineFailure, saying why there is no GPU to use.
std::vector<DeviceInfo> list_gpus();
int count_gpus();

}  // namespace gridrun
