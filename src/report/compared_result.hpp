// What comparing needs of a result, small enough that two runs of a million fit in memory. The
// rest is read from the record again, for the few that differ.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "record/run_record.hpp"

namespace gridrun {

struct ComparedResult {
  std::size_t row = 0;  // its line of results.jsonl, from 0
  ResultKey key;
  std::string id;
  std::string_view job;
  std::string_view op;
  std::string_view place;  // see place_of()
  std::string_view kind;   // of its device
  std::string_view model;
  std::string_view uuid;
  std::string_view launch;
  std::string_view cache;
  TimingSummary time;
  // Hashes: of its arrays' dtypes and shapes, and of its arrays' digests.
  std::size_t layout = 0;
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  Status status = Status::not_run;
  bool exact = false;
  bool throttled = false;
  bool has_metrics = false;
  bool is_point = false;  // of a search, which another run of it need not try

  [[nodiscard]] bool has_verdict() const { return status != Status::not_run; }
};

// A run's results, in plan order.
class ComparedRun {
 public:
  explicit ComparedRun(const RunRecord& record);
  // Its results point into it.
  ComparedRun(const ComparedRun&) = delete;
  ComparedRun& operator=(const ComparedRun&) = delete;

  [[nodiscard]] const std::vector<ComparedResult>& results() const { return results_; }

 private:
  std::string_view shared(std::string text) { return *texts_.insert(std::move(text)).first; }

  std::set<std::string> texts_;
  std::vector<ComparedResult> results_;
};

// "f32 of f32 [4], f32 [4] to f32 [4]"
std::string format_layout(const CaseResult& result);

}  // namespace gridrun
