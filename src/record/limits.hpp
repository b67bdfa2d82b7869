// Holds a result to its job's `limits`, which name fields of its JSON.
#pragma once

#include <span>

#include "case/result.hpp"

namespace gridrun {

// Fails a case that ran, and has not failed otherwise, if a field is outside its limit or absent.
void apply_limits(std::span<const Limit> limits, CaseResult& result);

}  // namespace gridrun
