#include "job/keys.hpp"

#include "cli/command.hpp"
#include "job/schema.hpp"

namespace gridrun {
namespace {

int list_keys(const Invocation& invocation) {
  invocation.wants_json() ? print_json(job_file_schema()) : print(format_key_tables());
  return exit_ok;
}

}  // namespace

Subcommand keys_command() {
  return {"keys", "", "list a job file's keys; --json gives its JSON Schema", {}, list_keys};
}

}  // namespace gridrun
