#include <thread>

#include "cli/submitting.hpp"

namespace gridrun {
namespace {

int show_local_status(const Invocation& invocation, const RunFolder& folder) {
  const std::shared_ptr<Plan> plan = load_plan(folder);
  for (double pause = 0.1;; pause = std::min(pause * 1.3, 5.0)) {
    const RunRecord record(folder, plan);
    const int exit_code = exit_code_of(record);
    if (exit_code != exit_still_running || !invocation.has("wait")) {
      return print_run(invocation, record, exit_code);
    }
    std::this_thread::sleep_for(std::chrono::duration<double>(pause));
  }
}

int show_status(const Invocation& invocation) {
  const RunFolder folder = open_run_folder(invocation.operands[0]);
  if (!folder.manifest.is_submitted()) return show_local_status(invocation, folder);
  SubmittedRun run(folder);
  return follow_run(invocation, run);
}

}  // namespace

Subcommand status_command() {
  return {
      "status",
      "RUN",
      "show a run's progress or verdict",
      {wait_option, {"brief", "", "only the bad nodes, the failures by reason, and the counts"}},
      show_status};
}

}  // namespace gridrun
