#include <fstream>
#include <iostream>

#include "base/git.hpp"
#include "cli/running.hpp"

namespace gridrun {
namespace {

void show_file(const Path& file, std::ostream& stream) {
  std::error_code absent;
  if (std::filesystem::is_empty(file, absent) || absent) return;
  stream << std::ifstream(file).rdbuf() << '\n' << std::flush;
}

void show_program_output(const RunRecord& record) {
  record.for_each_result([&](const ResultLine& line) {
    const CaseResult result = line.decode();
    if (!result.process) return;
    show_file(record.folder().path / result.process->output_file, std::cout);
    show_file(record.folder().path / result.process->error_file, std::cerr);
  });
}

int run_job_file(const Invocation& invocation) {
  if (!invocation.passed_through.empty() && !names_program(invocation)) {
    throw BadInput("what follows '--' is for a .cu file's program; a job has 'args'");
  }
  Plan plan = plan_from(invocation);
  Manifest manifest = manifest_from(invocation, plan.file().device);
  manifest.git = git_state_of(plan.file().path);
  const auto [record, outcome] = start_run(invocation, std::move(plan), manifest);
  if (names_program(invocation) && !invocation.wants_json()) show_program_output(record);
  return print_run(invocation, record, exit_code_of(record, outcome));
}

}  // namespace

Subcommand run_command() {
  return {"run",
          "FILE",
          "run a job file's cases and verify them, or a .cu file's program",
          run_options(),
          run_job_file,
          "ARGUMENTS"};
}

}  // namespace gridrun
