#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/submitting.hpp"

namespace gridrun {
namespace {

int cancel_jobs_of_run(const Invocation& invocation) {
  const RunFolder folder = open_run_folder(invocation.operands[0]);
  if (!folder.manifest.is_submitted()) {
    throw BadInput(fmt::format("'{}' was not submitted to Slurm; Ctrl-C or kill stops a local run",
                               folder.path.native()));
  }
  SubmittedRun run(folder);
  const std::set<std::string> jobs = cancel_run(run);
  print_problem(jobs.empty() ? "the run has no job in the queue"
                             : fmt::format("cancelled job {}", fmt::join(jobs, ", ")));
  if (run.record().state() != "pending") run.merge_if_stale();
  return print_submitted_run(invocation, run, exit_ok, {{"cancelled_jobs", jobs}});
}

}  // namespace

Subcommand cancel_command() {
  return {"cancel", "RUN", "stop a submitted run, ready for resume", {}, cancel_jobs_of_run};
}

}  // namespace gridrun
