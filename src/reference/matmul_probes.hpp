// Two products whose answers are exact in any order of summing. The bound on rounding errors grows
// with k and can hide a lost term or lost bits; these cannot.
#pragma once

#include "reference/matmul.hpp"

namespace gridrun {

std::vector<ExactTest> matmul_probes(const MatmulCheck& check, std::uint64_t seed);

}  // namespace gridrun
