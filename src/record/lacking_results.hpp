#pragma once

#include <functional>
#include <map>

#include "record/journal.hpp"

namespace gridrun {

// Stands in for the results that a run lacks, as `not_run`. It may lack a million and still has to
// stop quickly, so their lines are made in batches, on all cores.
class LackingResults {
 public:
  using Visitor = std::function<void(const Result&)>;
  LackingResults(const RunFolder& run, std::span<const Attempt> attempts, Visitor visit);

  void add(const ResultKey& key);
  // Visits, in order, those added so far.
  void flush();

 private:
  // What all of a shard's lines end in.
  [[nodiscard]] std::string common_fields(unsigned shard) const;
  [[nodiscard]] std::string line_for(const ResultKey& key) const;

  const RunFolder& run_;
  Visitor visit_;
  std::vector<bool> shard_reported_;
  std::unique_ptr<Plan> plan_;  // loaded for the first that is added
  std::map<unsigned, std::string> common_fields_;
  std::vector<Result> batch_;
};

}  // namespace gridrun
