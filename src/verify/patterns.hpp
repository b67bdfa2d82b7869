// Says where in an array its wrong elements lie, when that tells something.
#pragma once

#include <string>

#include "verify/mismatches.hpp"

namespace gridrun {

// Each line starts with its line end; empty if there is no pattern.
std::string format_patterns(const Mismatches& found);

}  // namespace gridrun
