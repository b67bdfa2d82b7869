#include "cli/running.hpp"

namespace gridrun {
namespace {

int show_status(const Invocation& invocation) {
  const RunRecord record(open_run_folder(invocation.operands[0]));
  return print_run(invocation, record, exit_code_of(record));
}

}  // namespace

Subcommand status_command() {
  return {"status", "RUN", "show a run's progress or verdict", {}, show_status};
}

}  // namespace gridrun
