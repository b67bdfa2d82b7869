// A user's C++ function as the reference for the outputs that it is given.
#pragma once

#include "case/reference.hpp"

namespace gridrun {

SharedReference host_function_reference(HostFunction function);

}  // namespace gridrun
