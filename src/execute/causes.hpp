// Looks for the cause of wrong values by experiment: it changes something that the result must not
// depend on, launches again, and sees whether the result follows.
#pragma once

#include "execute/readback.hpp"

namespace gridrun {

// Launches again as it was. `failure` becomes `unstable` if the result moves by more than rounding.
// Returns whether the result stayed.
bool check_repeatability(LoadedCase& loaded, const TestData& data, const Readback& seen,
                         Failure& failure);

// For a user's kernel whose result repeats: whether it reads beside an input, reads an output
// before it has written it, or reads unset shared memory. Returns whether it found a cause.
bool find_cause(LoadedCase& loaded, const TestData& data, const Readback& seen, Failure& failure);

}  // namespace gridrun
