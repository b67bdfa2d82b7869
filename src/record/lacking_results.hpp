// The `not_run` results of cases that no journal mentions.
#pragma once

#include <functional>
#include <map>

#include "record/journal.hpp"

namespace gridrun {

// Without a name or key. `has_reported` says whether any attempt has worked on its shard.
CaseResult lacking_result(const Manifest& manifest, unsigned shard, bool has_reported);

// Stands in for the results that a run lacks, as `not_run`. It may lack a million and still has to
// stop quickly, so their lines are made in batches, on all cores.
class LackingResults {
 public:
  using Visitor = std::function<void(const ResultLine&)>;
  LackingResults(const Manifest& manifest, const CaseList& cases,
                 const std::vector<bool>& has_reported, Visitor visit);

  void add(const ResultKey& key);
  // Visits, in order, those added so far.
  void flush();

 private:
  const Manifest& manifest_;
  const CaseList& cases_;
  Visitor visit_;
  const std::vector<bool>& has_reported_;  // by shard
  std::map<unsigned, ResultTemplate> templates_;
  std::vector<ResultLine> batch_;
};

}  // namespace gridrun
