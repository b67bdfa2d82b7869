// Launches of code that the CPU interprets, and what a case makes of their findings.
#pragma once

#include <string>
#include <vector>

#include "case/result.hpp"
#include "execute/worker_state.hpp"

namespace gridrun {

// Adds each new finding to `findings`, as a warning if the job allows it.
RunReport run_emulated(const Case& spec, LoadedProgram& program, const BufferPointers& pointers,
                       WorkerState& worker, std::vector<Finding>& findings);
void add_findings(const Case& spec, std::vector<Finding> found, std::vector<Finding>& findings);

// The errors among findings that are listed weightiest first, as one failure.
std::optional<Failure> failure_from(std::span<const Finding> findings);
std::vector<std::string> warnings_from(std::span<const Finding> findings);

}  // namespace gridrun
