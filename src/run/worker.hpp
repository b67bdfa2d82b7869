// The process that holds a device and runs cases on it.
#pragma once

#include "case/device.hpp"
#include "run/worker_link.hpp"

namespace gridrun {

// How a worker gets its device.
struct DeviceAccess {
  DeviceChoice choice;
  std::function<int()> count_gpus;
  std::function<std::unique_ptr<Device>()> open;
};
DeviceAccess access_for(const DeviceChoice& choice);

// The body of `gridrun worker PARENT DEVICE`: runs the cases that its supervisor sends.
[[noreturn]] void run_worker(int parent, const DeviceAccess& access);

}  // namespace gridrun
