#include "cli/command.hpp"
#include "job/draft.hpp"

namespace gridrun {
namespace {

int print_draft(const Invocation& invocation) {
  const std::string job = draft_job(invocation.operands.at(0), invocation.value("kernel"));
  invocation.wants_json() ? print_json({{"job", job}}) : print(job);
  return exit_ok;
}

}  // namespace

Subcommand init_command() {
  return {"init",
          "FILE",
          "print a job drafted from a CUDA file's kernel",
          {{"kernel", "NAME", "the kernel or launcher, if the file has several"}},
          print_draft};
}

}  // namespace gridrun
