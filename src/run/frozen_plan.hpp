// Joins a run's folder to the plan that its frozen job file gives.
#pragma once

#include <memory>

#include "job/plan.hpp"
#include "record/run_record.hpp"

namespace gridrun {

// Both throw BadInput if the plan's ids are not those that the run was started with.
std::shared_ptr<Plan> load_plan(const RunFolder& run);
RunRecord open_record(const RunFolder& run);

}  // namespace gridrun
