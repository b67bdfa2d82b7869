#pragma once

#include "record/journal.hpp"
#include "run/worker_link.hpp"

namespace gridrun {

// How a worker gets its device.
struct DeviceAccess {
  DeviceChoice choice;
  bool on_gpu = false;
  std::function<int()> count_gpus;
  std::function<std::unique_ptr<Device>()> open;
};
DeviceAccess access_for(const DeviceChoice& choice);

// The body of `gridrun worker PARENT DEVICE`: runs the cases that its supervisor sends.
[[noreturn]] void run_worker(int parent, const DeviceAccess& access);

// Where a result's files go.
Path case_folder(const RunFolder& run, const Plan& plan, const ResultKey& key);
// Adds to a result where it ran.
void describe_place(const Manifest& manifest, const ResultKey& key, const std::string& host,
                    Json device, Json& result);

}  // namespace gridrun
