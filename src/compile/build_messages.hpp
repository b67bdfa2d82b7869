// Reads what nvcc and the linker printed, and words it for the user.
#pragma once

#include <string>
#include <vector>

#include "compile/nvcc.hpp"

namespace gridrun {

// Those that the linker did not find.
std::vector<std::string> missing_symbols(std::string_view messages);
// The libraries that come with CUDA or g++ and define what the linker missed, as after -l.
std::vector<std::string> toolkit_libraries_for(std::string_view messages);

// Throws MachineFailure if the build in `folder` failed for want of disk or memory.
void require_working_machine(std::string_view messages, const Path& folder);

// Whether ptxas refused an instruction that only sm_90a has, such as wgmma.
bool needs_hopper_features(std::string_view messages);

// Whether all the errors lie in what the job named, and none in the user's files.
bool blames_job_names(std::string_view messages);

// Why the build failed, with nothing of the wrapper in it.
std::string explain_failure(const KernelVariant& variant, const Exports& exports,
                            const NvccResult& result);

// "its kernels are a and b, and its launchers c"
std::string list_entry_points(const std::vector<Declaration>& declarations);

}  // namespace gridrun
