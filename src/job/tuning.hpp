// A job's `tune`: which axes of its sweep are searched, and for how long.
#pragma once

#include "job/params.hpp"
#include "job/sweep.hpp"

namespace gridrun {

// Splits a sweep into searches, one for each combination of the axes that are not tuned.
class Tuning {
 public:
  // `job` has a `tune`.
  Tuning(const Node& job, const Sweep& sweep, Diagnostics& diagnostics);

  [[nodiscard]] std::uint64_t searches() const { return searches_; }
  // Of each search, before `where`.
  [[nodiscard]] std::uint64_t points() const { return points_; }
  [[nodiscard]] std::vector<std::uint64_t> tuned_axes() const;
  [[nodiscard]] bool tunes(std::size_t axis) const { return is_tuned_[axis]; }
  // The sweep's number for a point of a search.
  [[nodiscard]] std::uint64_t variation(std::uint64_t search, std::uint64_t point) const;

  // A search ends at whichever comes first.
  [[nodiscard]] std::uint64_t most_cases() const { return most_cases_; }
  [[nodiscard]] std::optional<double> most_seconds() const { return most_seconds_; }
  [[nodiscard]] const NameSet& params_read() const { return params_read_; }

 private:
  void read_over(const Node& over, const Sweep& sweep);
  void read_budget(const Node& budget, const Node& job);

  std::vector<std::uint64_t> axes_;
  std::vector<bool> is_tuned_;
  std::uint64_t searches_ = 1;
  std::uint64_t points_ = 1;
  std::uint64_t most_cases_ = 1;
  std::optional<double> most_seconds_;
  NameSet params_read_;
};

bool is_tuned(const Node& job);

// Whether the path can change only how a case's outputs are computed, and not what they should be.
// A param's path may change either.
bool changes_only_code(const JobPath& path);

}  // namespace gridrun
