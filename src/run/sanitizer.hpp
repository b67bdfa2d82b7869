// --sanitize: repeats a case under compute-sanitizer.
#pragma once

#include "execute/case_run.hpp"
#include "record/run_folder.hpp"

namespace gridrun {

// Throws MachineFailure if it is not installed.
Path sanitizer_path();

// Runs the case, and then launches it again under memcheck and racecheck, each in a process of its
// own. What they find outranks a wrong value or a fault, since it names the line. The device is
// released for them.
void run_and_sanitize(Case spec, const CaseContext& context, int gpu, CaseResult& result);

// The body of `gridrun launch-once RUN INDEX GPU`, which the sanitizer runs.
void launch_once(const Path& folder, std::size_t index, int gpu);

}  // namespace gridrun
