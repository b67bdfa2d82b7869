// The tolerance that a job gets when it names none.
#pragma once

#include "array/host_array.hpp"
#include "case/tolerance.hpp"

namespace gridrun {

// The dtype's rtol, with an atol of rtol times the root mean square of the finite values.
Tolerance default_tolerance(const HostArray& wanted);

}  // namespace gridrun
