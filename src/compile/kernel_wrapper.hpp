// The source that nvcc is given: it includes the user's file, and exports its kernel, its host
// reference and their signatures.
#pragma once

#include <string>

#include "case/program.hpp"

namespace gridrun {

std::string wrapper_source(const KernelVariant& variant);

}  // namespace gridrun
