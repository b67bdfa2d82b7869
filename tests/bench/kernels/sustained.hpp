#pragma once

// Timing for kernels that run into the power cap. Launches that alternate would share one clock,
// and hide a kernel that draws more power, so here each side runs alone for a while.

#include <functional>

#include "tests/bench/kernels/race.hpp"

namespace gridrun::bench {

// Each side has two stretches of `seconds` on the default stream, in the order peer, ours, ours,
// peer, which evens out a card that is warming up.
RaceTimes race_sustained(const std::function<void()>& ours, const std::function<void()>& peer,
                         double seconds);

}  // namespace gridrun::bench
