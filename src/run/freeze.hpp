// Copies all that a run needs into its folder, before anything runs.
#pragma once

#include <set>

#include "job/plan.hpp"
#include "record/run_folder.hpp"

namespace gridrun {

// Data files above this stay where they are, pinned by digest, unless the run is bundled.
constexpr std::uint64_t largest_copied_input = 64 << 20;

// Makes a run folder from a validated plan: jobs.yaml, inputs/ and the manifest, of which it fills
// in the rest. `sources` are the kernels' files with their own headers. From here on the stop
// signals are caught. If it fails, it leaves nothing behind.
RunFolder freeze_run(Plan& plan, const std::set<Path>& sources, Manifest manifest,
                     const std::optional<Path>& out);

}  // namespace gridrun
