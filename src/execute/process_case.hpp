// A case that is a process of its own: it is judged by how it ends and by what it prints.
#pragma once

#include "base/process.hpp"
#include "execute/case_run.hpp"

namespace gridrun {

// The case's arguments, in its own folder, with only its own GPU in sight. Throws BadInput if there
// is no such program.
Command command_for(std::vector<std::string> arguments, const CaseContext& context);

// Runs `command`, and fills in the result's `process`, metrics, failure and evidence.
void run_process(Command command, const Case& spec, const CaseContext& context, CaseResult& result);

}  // namespace gridrun
