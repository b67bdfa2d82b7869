#include <fmt/format.h>

#include "cli/submitting.hpp"

namespace gridrun {
namespace {

int resume_here(const Invocation& invocation, const RunFolder& folder) {
  if (!invocation.passed_through.empty()) {
    throw BadInput("the options after -- are for sbatch, and this run was not submitted to Slurm");
  }
  folder.check_frozen_files();
  const std::shared_ptr<Plan> plan = load_plan(folder);
  RunRecord record(folder, plan);
  for (const Attempt& attempt : record.attempts()) {
    if (!attempt.is_running_here()) continue;
    throw BadInput(fmt::format("'{}' is still running, as process {}", invocation.operands[0],
                               to_text(attempt.header["pid"])));
  }
  const AttemptOutcome outcome = run_attempt_with_progress(
      record, *plan,
      {.rerun_failed = invocation.has("failed"), .command = invocation.command_line});
  return print_run(invocation, record, exit_code_of(record, outcome));
}

int resume_on_cluster(const Invocation& invocation, const RunFolder& folder) {
  const SbatchOptions overrides = SbatchOptions::parse(invocation.passed_through);
  overrides.require_none_reserved(!folder.manifest.nodes.empty());
  folder.check_frozen_files();
  SubmittedRun run(folder);
  SubmitRequest order = order_for_missing(run, invocation.has("failed"));
  if (order.shards.empty()) {
    print_problem(run.is_live() ? "nothing to submit: what is left is queued or running"
                                : "nothing to submit");
    return follow_run(invocation, run);
  }
  load_plan(folder)->inputs().check_pins();
  order.options.override_with(overrides);
  return submit_with_progress(invocation, run, order,
                              ask_cluster_limits(order.options.value("clusters")));
}

int resume_run(const Invocation& invocation) {
  const RunFolder folder = open_run_folder(invocation.operands[0]);
  return folder.manifest.is_submitted() ? resume_on_cluster(invocation, folder)
                                        : resume_here(invocation, folder);
}

}  // namespace

Subcommand resume_command() {
  return {"resume",
          "RUN",
          "finish a run the way it was started",
          {{"failed", "", "also rerun the cases that failed"}, wait_option},
          resume_run,
          "SBATCH OPTIONS"};
}

}  // namespace gridrun
