// `reference: {device: cpu}`: the case's own code, interpreted on the CPU, checks a GPU.
#pragma once

#include "case/reference.hpp"

namespace gridrun {

// `built_alike` says that the GPU's copy is built so that the two can agree bit for bit.
SharedReference same_code_reference(Program program, bool built_alike);

}  // namespace gridrun
