#pragma once

#include <future>

#include "base/json.hpp"
#include "job/case.hpp"
#include "run/heartbeat.hpp"
#include "run/verdict.hpp"

namespace gridrun {

struct CaseContext {
  // It may still be starting: work that needs no device comes first.
  std::shared_future<std::shared_ptr<Device>> device;
  bool on_gpu = false;
  Heartbeat& heartbeat;
  Path run_folder;
  Path case_folder;  // below run_folder
  // A further check, for a case that ran without harming memory. It is given the failure so far.
  std::function<std::optional<Failure>(const std::optional<Failure>&)> sanitize;
};

// Takes one case from its inputs to its verdict, and fills in `result`. Throws MachineFailure.
void run_case(const Case& spec, const CaseContext& context, Json& result);

}  // namespace gridrun
