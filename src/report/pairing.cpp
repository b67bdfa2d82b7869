#include "report/pairing.hpp"

#include <algorithm>
#include <unordered_map>

namespace gridrun {
namespace {

struct OneCase {
  std::vector<const ComparedResult*> before;
  std::vector<ResultPair*> pairs;
};

// Returns the earlier results that are left without a successor.
std::vector<const ComparedResult*> pair_one_case(const OneCase& results) {
  std::vector<const ComparedResult*> unclaimed = results.before;
  const auto claim_by = [&](std::string_view ComparedResult::* field) {
    for (ResultPair* const pair : results.pairs) {
      if (pair->before || (pair->now->*field).empty()) continue;
      const auto found = std::ranges::find(unclaimed, pair->now->*field, field);
      if (found == unclaimed.end()) continue;
      pair->before = *found;
      unclaimed.erase(found);
    }
  };
  // The UUID comes first: when a GPU drops out, those behind it move up a slot.
  claim_by(&ComparedResult::uuid);
  claim_by(&ComparedResult::place);
  if (results.before.empty() || results.pairs.empty()) return unclaimed;

  for (ResultPair* const pair : results.pairs) {
    if (pair->before) continue;
    pair->before = std::ranges::max(results.before, {}, [&](const ComparedResult* earlier) {
      return std::pair(earlier->status != Status::failed, earlier->model == pair->now->model);
    });
  }
  // A baseline from one device stands for whichever the run used.
  if (results.before.size() == 1) unclaimed.clear();
  return unclaimed;
}

}  // namespace

std::vector<ResultPair> pair_results(std::span<const ComparedResult> before,
                                     std::span<const ComparedResult> now) {
  std::vector<ResultPair> pairs(now.size());
  std::unordered_map<std::string_view, OneCase> cases;
  for (const ComparedResult& result : before) {
    if (result.has_verdict()) cases[result.id].before.push_back(&result);
  }
  for (std::size_t i = 0; i < now.size(); ++i) {
    pairs[i].now = &now[i];
    cases[now[i].id].pairs.push_back(&pairs[i]);
  }
  std::vector<const ComparedResult*> lost;
  for (const auto& [id, results] : cases) {
    std::ranges::copy(pair_one_case(results), std::back_inserter(lost));
  }
  std::ranges::sort(lost, {}, &ComparedResult::row);
  for (const ComparedResult* const result : lost) pairs.push_back({.before = result});
  return pairs;
}

}  // namespace gridrun
