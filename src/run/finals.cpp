#include "run/finals.hpp"

#include <algorithm>

namespace gridrun {
namespace {

constexpr std::size_t leaders = 4;
constexpr std::size_t turns_each = 3;
constexpr std::size_t most_finalists = 12;

double search_ms(const Visit* visit) { return visit->tune.search_ms.value_or(HUGE_VAL); }
std::size_t turns_of(const Visit* visit) { return visit->tune.turns.size(); }

}  // namespace

TimingSummary middle_turn(std::vector<TimingSummary> turns) {
  std::ranges::sort(turns, {}, &TimingSummary::median);
  return turns.at(turns.size() / 2);
}

const Visit* next_finalist(std::span<const Visit> visits) {
  std::vector<const Visit*> ranked;
  for (const Visit& visit : visits) {
    if (visit.status == Status::passed && visit.tune.search_ms) ranked.push_back(&visit);
  }
  if (ranked.empty()) return nullptr;
  std::ranges::sort(
      ranked, {}, [](const Visit* visit) { return std::pair(search_ms(visit), visit->tune.step); });

  std::vector<const Visit*> finalists;
  const Visit* best_of_rest = nullptr;
  for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
    const Visit* const visit = ranked[rank];
    const bool leads = rank < leaders && search_ms(visit) <= slow_ratio * search_ms(ranked[0]);
    if (leads || turns_of(visit) > 0) {
      finalists.push_back(visit);
    } else if (!best_of_rest) {
      best_of_rest = visit;
    }
  }
  const Visit* const next = std::ranges::min(finalists, {}, turns_of);
  if (turns_of(next) < turns_each) return next;

  // If the leaders were only lucky, the next in line may beat them all.
  const auto is_slower = [&](const Visit* finalist) {
    return middle_turn(finalist->tune.turns).median > search_ms(best_of_rest);
  };
  const bool joins = best_of_rest != nullptr && finalists.size() < most_finalists &&
                     std::ranges::all_of(finalists, is_slower);
  return joins ? best_of_rest : nullptr;
}

}  // namespace gridrun
