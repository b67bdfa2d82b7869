#include "run/frozen_plan.hpp"

#include <fmt/format.h>

namespace gridrun {

std::shared_ptr<Plan> load_plan(const RunFolder& run) {
  const Manifest& manifest = run.manifest;
  auto plan = std::make_shared<Plan>(load_job_file(run.jobs_file()));
  plan->restore_selection(manifest.selection);
  if (plan->size() != manifest.cases) {
    throw_damaged(run.jobs_file(),
                  fmt::format("it has {} cases, and the run had {}", plan->size(), manifest.cases));
  }
  if (plan->searches().size() != manifest.searches ||
      (!manifest.case_ids.empty() && plan->digest() != manifest.case_ids)) {
    throw_damaged(run.jobs_file(), "its cases have other ids, or another order, than the run's");
  }
  return plan;
}

RunRecord open_record(const RunFolder& run) { return {run, load_plan(run)}; }

}  // namespace gridrun
