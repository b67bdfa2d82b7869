#pragma once

#include <span>

#include "report/observation.hpp"

namespace gridrun {

// Either may be null: a new case, or a missing one.
struct ResultPair {
  const Observation* before = nullptr;
  const Observation* now = nullptr;
};

// Gives each result of `now` the baseline's for the same case: from the same GPU, else from the
// same node and slot, else from another GPU, of its model if possible. The baseline's results
// that have no successor come last.
std::vector<ResultPair> pair_results(std::span<const Observation> before,
                                     std::span<const Observation> now);

}  // namespace gridrun
