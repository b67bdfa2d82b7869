// Builds a `program` job's executable, which every device does alike.
#pragma once

#include "case/device.hpp"

namespace gridrun {

// Throws CaseFailure if it does not compile.
BuiltProgram build_program(const KernelVariant& variant, int architecture);

}  // namespace gridrun
