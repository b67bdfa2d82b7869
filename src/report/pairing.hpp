// Matches a run's results with its baseline's.
#pragma once

#include <span>

#include "report/compared_result.hpp"

namespace gridrun {

// Either may be null: a new case, or a missing one.
struct ResultPair {
  const ComparedResult* before = nullptr;
  const ComparedResult* now = nullptr;
};

// Gives each result of `now` the baseline's for the same case: from the same GPU, else from the
// same node and slot, else from another GPU, of its model if possible. The baseline's results
// that have no successor come last.
std::vector<ResultPair> pair_results(std::span<const ComparedResult> before,
                                     std::span<const ComparedResult> now);

}  // namespace gridrun
