#include <fmt/core.h>

#include "cli/running.hpp"

namespace gridrun {
namespace {

int resume_run(const Invocation& invocation) {
  RunRecord record(open_run_folder(invocation.operands[0]));
  for (const Attempt& attempt : record.attempts()) {
    if (!attempt.is_running_here()) continue;
    throw BadInput(fmt::format("'{}' is still running, as process {}", invocation.operands[0],
                               to_text(attempt.header["pid"])));
  }
  record.folder().check_frozen_files();
  Plan plan = record.folder().load_plan();
  const AttemptOutcome outcome = run_attempt_visibly(
      record, plan, {.rerun_failed = invocation.has("failed"), .command = invocation.command_line});
  return print_run(invocation, record, exit_code_of(record, outcome));
}

}  // namespace

Subcommand resume_command() {
  return {"resume",
          "RUN",
          "finish a run the way it was started",
          {{"failed", "", "also rerun the cases that failed"}},
          resume_run};
}

}  // namespace gridrun
