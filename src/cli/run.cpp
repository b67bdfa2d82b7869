#include "base/git.hpp"
#include "cli/running.hpp"

namespace gridrun {
namespace {

int run_job_file(const Invocation& invocation) {
  Plan plan = plan_from(invocation);
  Manifest manifest = manifest_from(invocation, plan.file().device);
  manifest.git = git_state_of(plan.file().path);
  const auto [record, outcome] = start_run(invocation, std::move(plan), manifest);
  return print_run(invocation, record, exit_code_of(record, outcome));
}

}  // namespace

Subcommand run_command() {
  return {"run", "FILE", "run a job file's cases and verify them", run_options(), run_job_file};
}

}  // namespace gridrun
