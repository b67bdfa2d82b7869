// A case that is a process of its own: it is judged by how it ends and by what it prints.
#pragma once

#include "base/process.hpp"
#include "execute/case_run.hpp"

namespace gridrun {

// The case's arguments, in its own folder, with only its own GPU in sight. Throws BadInput if there
// is no such program.
Command command_for(std::vector<std::string> arguments, const CaseContext& context);

// A `program` job's executable, and the command that starts it.
BuiltProgram build_of(const Case& spec, const CaseContext& context);
Command command_for(const Case& spec, const BuiltProgram& built, const CaseContext& context);

// Runs `command`, and fills in the result's `process`, metrics, failure and evidence.
void run_process(Command command, const Case& spec, const CaseContext& context, CaseResult& result);

// The same for a `program` job, which it builds first. What the device finds in it outranks how it
// ends.
void run_program(const Case& spec, const CaseContext& context, CaseResult& result);

}  // namespace gridrun
