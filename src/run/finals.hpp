// Decides which of a search's leaders is timed next. One brief timing may have been lucky, and a
// GPU's clock drifts, so the leaders take turns before one wins.
#pragma once

#include <span>

#include "case/result.hpp"

namespace gridrun {

// A point that takes this many times the best time cannot win.
constexpr double slow_ratio = 1.25;

// A point that a search has tried.
struct Visit {
  std::size_t index = 0;
  unsigned round = 0;
  Status status = Status::not_run;
  TuneRecord tune;
};

// Null once the finals are over. Only a point that has passed every time takes part.
const Visit* next_finalist(std::span<const Visit> visits);

// The one with the middle median. There is at least one.
TimingSummary middle_turn(std::vector<TimingSummary> turns);

}  // namespace gridrun
