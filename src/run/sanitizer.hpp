// --sanitize: repeats a case under compute-sanitizer.
#pragma once

#include "case/result.hpp"
#include "execute/worker_state.hpp"
#include "record/run_folder.hpp"

namespace gridrun {

// Throws MachineFailure if it is not installed.
Path sanitizer_path();

// Launches one case again under memcheck and racecheck, each in a process of its own. What they
// find outranks `so_far`, a wrong value, since it is the likelier cause.
std::optional<Failure> sanitize_case(const RunFolder& run, std::size_t index, const Case& spec,
                                     int gpu, WorkerState& state,
                                     const std::optional<Failure>& so_far);

// The body of `gridrun launch-once RUN INDEX GPU`, which the sanitizer runs.
void launch_once(const Path& folder, std::size_t index, int gpu);

}  // namespace gridrun
