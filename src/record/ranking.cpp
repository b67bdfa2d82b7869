#include "record/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "record/measurement_json.hpp"

namespace gridrun {
namespace {

// Medians of one kernel differ by about this much from one timing to the next.
constexpr double closest_ratio = 1.01;

std::optional<RankedCase> ranked_case(const CaseResult& result) {
  const Measurements& measured = result.measured;
  if (result.status() != Status::passed || !measured.kernel_ms || measured.cache.empty())
    return std::nullopt;
  return RankedCase{result.key,
                    result.name,
                    *measured.kernel_ms,
                    result.speedup(),
                    measured.resources,
                    result.shared_bytes(),
                    result.tune && !result.tune->turns.empty()};
}

void put_in_order(std::vector<RankedCase>& cases) {
  if (cases.empty()) return;
  std::ranges::sort(
      cases, {}, [](const RankedCase& each) { return std::pair(each.kernel_ms.median, each.key); });
  if (const auto timed_again = std::ranges::find(cases, true, &RankedCase::had_turns);
      timed_again != cases.end()) {
    std::rotate(cases.begin(), timed_again, timed_again + 1);
  }
  const TimingSummary& best = cases.front().kernel_ms;
  for (RankedCase& other : std::span(cases).subspan(1)) {
    other.ties = other.kernel_ms.median <= best.median * closest_ratio ||
                 other.kernel_ms.lower_quartile <= best.upper_quartile;
  }
}

// Cases of one job are rivals if this is the same.
std::string work_and_device(const CaseResult& result) {
  std::string text =
      fmt::format("{} {} {} {} {}", result.node, result.key.slot, result.model(),
                  result.summary ? result.summary->dtype : "", result.measured.cache);
  for (const auto* const arrays : {&result.inputs, &result.outputs}) {
    for (const ArrayRecord& array : *arrays) text += " " + array.dtype + format_shape(array.shape);
  }
  return text;
}

CaseName common_name(std::span<const RankedCase> cases) {
  const CaseName& first = cases.front().name;
  CaseName name{first.job, first.job};
  for (const auto& entry : first.sweep.items()) {
    const auto has_it = [&](const RankedCase& each) {
      return each.name.sweep.value(entry.key(), Json()) == entry.value();
    };
    if (!std::ranges::all_of(cases, has_it)) continue;
    name.id += fmt::format("{}{}={}", name.sweep.empty() ? "[" : ",", entry.key(),
                           label_of_swept(entry.value()));
    name.sweep[entry.key()] = entry.value();
  }
  if (!name.sweep.empty()) name.id += "]";
  return name;
}

}  // namespace

double Ranking::ratio_to_best(const RankedCase& ranked) const {
  const double best = cases.front().kernel_ms.median;
  return best > 0 ? ranked.kernel_ms.median / best : 1;
}

std::vector<Ranking> rank_searches(const RunRecord& record) {
  std::vector<Ranking> rankings;
  for (const SearchKey& search : record.searches()) {
    Ranking ranking{record.cases().searches()[search.search].name, search};
    for (const ResultKey& key : record.points_of(search)) {
      if (record.find(key)->status != Status::passed) continue;
      if (auto ranked = ranked_case(record.result(key)))
        ranking.cases.push_back(*std::move(ranked));
    }
    put_in_order(ranking.cases);
    ranking.has_winner =
        !ranking.cases.empty() && ranking.cases.front().had_turns && record.has_ended(search);
    rankings.push_back(std::move(ranking));
  }
  return rankings;
}

std::vector<Ranking> rank_all(const RunRecord& record) {
  std::vector<Ranking> rankings;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  const auto is_wanted = [&](const ResultLine& line) {
    return line.key.index < record.cases().size() && line.may_have_timing();
  };
  const auto add = [&](const CaseResult& result) {
    std::optional<RankedCase> ranked = ranked_case(result);
    if (!ranked) return;
    const auto [place, is_new] =
        places.try_emplace({result.name.job, work_and_device(result)}, rankings.size());
    if (is_new) rankings.emplace_back();
    rankings[place->second].cases.push_back(*std::move(ranked));
  };
  record.for_each_decoded(add, is_wanted, 0);
  std::erase_if(rankings, [](const Ranking& ranking) { return ranking.cases.size() < 2; });
  for (Ranking& ranking : rankings) {
    ranking.name = common_name(ranking.cases);
    put_in_order(ranking.cases);
  }
  std::ranges::move(rank_searches(record), std::back_inserter(rankings));
  return rankings;
}

Json winners_json(std::span<const Ranking> rankings) {
  Json winners = Json::array();
  for (const Ranking& ranking : rankings) {
    if (!ranking.has_winner) continue;
    const RankedCase& best = ranking.cases.front();
    Json ties = Json::array();
    for (const RankedCase& other : ranking.cases) {
      if (other.ties) ties.push_back(other.name.id);
    }
    winners.push_back({{"search", ranking.name.id},
                       {"job", best.name.job},
                       {"case", best.name.id},
                       {"sweep", best.name.sweep},
                       {"kernel_ms", best.kernel_ms},
                       {"speedup", rounded_figure(best.speedup)},
                       {"ties", ties},
                       {"shard", best.key.shard},
                       {"slot", best.key.slot}});
  }
  return winners;
}

}  // namespace gridrun
