// Takes one case from its inputs to its result.
#pragma once

#include "base/file.hpp"
#include "case/result.hpp"
#include "execute/shared_work.hpp"

namespace gridrun {

struct CaseContext {
  Device& device;
  WorkerState& worker;
  Path run_folder;
  Path case_folder;                                   // below run_folder
  std::function<std::unique_ptr<Device>()> open_cpu;  // for a reference that runs there
  SharedWork* shared_work = nullptr;
};

// Fills in `result`, whose name and place the caller gives. Throws MachineFailure.
void run_case(const Case& spec, const CaseContext& context, CaseResult& result);

// One launch on buffers of their exact sizes, with no check and no timeout, for a sanitizer.
void launch_unchecked(Case spec, Device& device);

}  // namespace gridrun
