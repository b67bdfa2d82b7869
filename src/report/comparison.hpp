// What changed between a run and its baseline, and how much that matters.
#pragma once

#include "report/pairing.hpp"

namespace gridrun {

// In the order of their weight.
enum class Change : std::uint8_t {
  new_failure,
  still_failing,
  missing,
  inputs_changed,
  outputs_changed,
  slower,
  slow_gpu,
  inconclusive,
  unverified,
  fixed,
  new_case,
  faster,
  within_tolerance,
  metrics_changed,
};

std::string_view name_of(Change change);
// "new failure"
std::string label_of(Change change);

struct Difference {
  Change change;
  const ComparedResult* subject;  // the run's, or the baseline's where the run has none
  std::string detail;
  RunVerdict verdict = RunVerdict::passed;
};

// A run against its baseline.
class Comparison {
 public:
  // Without `slower_limit`, speed decides nothing. Throws BadInput if the baseline has no results.
  Comparison(const RunRecord& baseline, const RunRecord& run, std::optional<double> slower_limit);
  // It points into itself.
  Comparison(const Comparison&) = delete;
  Comparison& operator=(const Comparison&) = delete;

  [[nodiscard]] RunVerdict verdict() const;
  // The weightiest first.
  [[nodiscard]] const std::vector<Difference>& differences() const { return differences_; }
  // The run's results come first, in order.
  [[nodiscard]] const std::vector<ResultPair>& pairs() const { return pairs_; }
  // The run's line of results.jsonl that a difference is about, unless only the baseline has one.
  [[nodiscard]] std::optional<std::size_t> row_of(const Difference& difference) const;
  [[nodiscard]] const Path& baseline_folder() const { return baseline_folder_; }
  [[nodiscard]] const Json& environment() const { return environment_; }
  // Whether speed was to be judged, and no case allowed it.
  [[nodiscard]] bool judged_no_speed() const { return slower_limit_ && speeds_judged_ == 0; }

  // All but "changes", of which there may be a million: json_of() gives each.
  [[nodiscard]] Json json() const;
  [[nodiscard]] Json json_of(const Difference& difference) const;
  // For a terminal.
  [[nodiscard]] std::string text() const;
  // "2 new failures, 1 slower, 40 unchanged"
  [[nodiscard]] std::string tally() const;
  // What was judged and what was not, and why; nothing without a limit.
  [[nodiscard]] std::string speed_coverage() const;

 private:
  void add(Change change, const ComparedResult& subject, std::string detail);
  void miss_result(const ComparedResult& before, const RunRecord& baseline);
  void compare_result(const ResultPair& pair, const RunRecord& baseline, const RunRecord& run);
  // For a case that has run without failing.
  void compare_with_earlier(const ComparedResult& before, const ComparedResult& now,
                            const RunRecord& baseline, const RunRecord& run);
  void compare_digests(const CaseResult& before, const CaseResult& now,
                       const ComparedResult& subject);
  void compare_metrics(const CaseResult& before, const CaseResult& now,
                       const ComparedResult& subject);
  void compare_speed(const ComparedResult& before, const ComparedResult& now, double limit);
  [[nodiscard]] std::string repeat_command_of(const ComparedResult& result) const;
  [[nodiscard]] std::string format_differences() const;

  Path baseline_folder_;
  RunFolder run_folder_;
  std::string run_state_;
  RunVerdict best_verdict_;  // a run that verified nothing cannot pass
  std::optional<double> slower_limit_;
  Json environment_;
  ComparedRun before_;
  ComparedRun now_;
  std::vector<ResultPair> pairs_;
  std::set<std::string> ended_searches_;  // of the run, by id
  std::vector<Difference> differences_;
  std::size_t unchanged_ = 0;
  std::size_t speeds_judged_ = 0;
  std::map<std::string_view, std::size_t> speed_obstacles_;
};

}  // namespace gridrun
