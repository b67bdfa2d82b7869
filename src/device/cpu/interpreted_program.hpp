// A whole program on the CPU: it loads the stand-in runtime itself, which leaves a report in a
// file.
#pragma once

#include "case/device.hpp"

namespace gridrun {

// Throws BadInput if it makes a CUDA call that the stand-in runtime lacks.
BuiltProgram build_interpreted(const KernelVariant& variant, const std::filesystem::path& folder);

}  // namespace gridrun
