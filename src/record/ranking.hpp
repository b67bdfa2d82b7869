// Orders by time the cases that did the same work on the same device. Only one that passed has a
// rank.
#pragma once

#include "record/run_record.hpp"

namespace gridrun {

struct RankedCase {
  ResultKey key;
  CaseName name;
  TimingSummary kernel_ms;
  std::optional<double> speedup;
  std::optional<KernelResources> resources;
  std::uint64_t shared_bytes = 0;
  bool had_turns = false;
  bool ties = false;  // with the first, as far as the timings can tell
};

struct Ranking {
  CaseName name;  // the job, with the swept values that all its cases have
  std::optional<SearchKey> search;
  // The fastest first. In a search, that is the fastest of those that were timed again.
  std::vector<RankedCase> cases;
  bool has_winner = false;  // a search that has ended has one, if any case has a rank

  [[nodiscard]] double ratio_to_best(const RankedCase& ranked) const;
};

// One for each search on each device, in the record's order.
std::vector<Ranking> rank_searches(const RunRecord& record);
// Those, and before them one for each group of two or more timed cases of a plain sweep that have
// the same dtypes and shapes.
std::vector<Ranking> rank_all(const RunRecord& record);

// run.json's `best`.
Json winners_json(std::span<const Ranking> rankings);

}  // namespace gridrun
