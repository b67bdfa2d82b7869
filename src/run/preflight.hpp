// Finds every mistake that can be found before a run starts.
#pragma once

#include <set>

#include "job/plan.hpp"

namespace gridrun {

// What validating a plan's cases found out.
struct Preflight {
  std::uint64_t disk_bytes = 0;  // the least that their files need
  std::set<Path> sources;        // of own kernels, with their own headers
  std::vector<std::string> compile_errors;
  std::vector<std::string> file_notes;  // what was skipped in the first few input files
  std::string nvcc;                     // its version, if it was needed
};

// Adds those that are new, while there are few.
void add_file_notes(const Case& spec, std::vector<std::string>& notes);

// Validates the cases, compiles their own kernels in parallel and checks their signatures, all
// without touching a GPU in this process. `visit` sees each case once. Throws BadInput with every
// mistake, and MachineFailure if nvcc is missing.
Preflight run_preflight(Plan& plan, std::span<const std::size_t> indices,
                        const DeviceChoice& device, const Plan::Visitor& visit = {});

// Throws MachineFailure if `bytes` cannot fit in `folder`.
void require_disk_space(const Path& folder, std::uint64_t bytes);

}  // namespace gridrun
