#include "report/ranking_text.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "record/ranking.hpp"
#include "report/result_text.hpp"
#include "report/table.hpp"

namespace gridrun {
namespace {

// Past these, the CSV has the rest.
constexpr std::size_t most_rankings = 20;
constexpr std::size_t most_ranks = 10;

// The swept paths that tell a ranking's cases apart.
std::vector<std::string> varied_paths(const Ranking& ranking) {
  std::vector<std::string> paths;
  for (const auto& entry : ranking.cases.front().name.sweep.items()) {
    if (!ranking.name.sweep.contains(entry.key())) paths.push_back(entry.key());
  }
  return paths;
}

std::vector<std::string> figures_of(const Ranking& ranking, const RankedCase& ranked) {
  const std::optional<KernelResources>& resources = ranked.resources;
  const bool wins = ranking.has_winner && &ranked == &ranking.cases.front();
  const std::string_view tie = ranked.ties ? "tie" : "";
  return {format_seconds(ranked.kernel_ms.median / 1e3),
          fmt::format("{:.2f}x", ranking.ratio_to_best(ranked)),
          ranked.speedup ? fmt::format("{:.2f}x", *ranked.speedup) : "",
          resources ? std::to_string(resources->registers) : "",
          resources && resources->spill_bytes ? format_bytes(*resources->spill_bytes) : "",
          resources ? format_bytes(ranked.shared_bytes) : "",
          std::string(wins ? "winner" : tie)};
}

std::string format_ranks(const Ranking& ranking) {
  const std::vector<std::string> paths = varied_paths(ranking);
  std::vector<std::string> headings = {">rank"};
  for (const std::string& path : paths)
    headings.push_back(">" + path.substr(path.starts_with("params.") ? 7 : 0));
  headings.insert(headings.end(),
                  {">kernel", ">to best", ">speedup", ">registers", ">spills", ">shared", "note"});
  Table table(headings);
  const std::size_t shown = std::min(ranking.cases.size(), most_ranks);
  for (std::size_t rank = 0; rank < shown; ++rank) {
    const RankedCase& ranked = ranking.cases[rank];
    std::vector<std::string> cells = {std::to_string(rank + 1)};
    for (const std::string& path : paths) {
      cells.push_back(shortened(label_of_swept(ranked.name.sweep.value(path, Json())), 60));
    }
    std::ranges::move(figures_of(ranking, ranked), std::back_inserter(cells));
    table.add(cells);
  }
  const std::size_t rest = ranking.cases.size() - shown;
  return table.text() + (rest > 0 ? fmt::format("... and {} more, in the CSV report\n", rest) : "");
}

std::string format_search(const RunRecord& record, const Ranking& ranking,
                          const SearchKey& search) {
  Counts counts;
  for (const ResultKey& point : record.points_of(search)) counts.add(record.find(point)->status);
  std::string text = fmt::format("tried {} of {}", counts.total(),
                                 counted(record.cases().searches()[search.search].points, "point"));
  if (counts.skipped > 0) text += fmt::format(", {} skipped", counts.skipped);
  if (counts.failed > 0) text += fmt::format(", {} failed", counts.failed);
  if (!record.has_ended(search)) return text + "; it has not ended";
  if (ranking.has_winner) return text;
  return text + (counts.passed > 0 ? "; no winner, since this device has no real time"
                                   : "; no winner, since none passed");
}

std::string format_ranking(const RunRecord& record, const Ranking& ranking) {
  const Manifest& manifest = record.folder().manifest;
  const ResultKey key = ranking.search ? ResultKey{0, ranking.search->shard, ranking.search->slot}
                                       : ranking.cases.front().key;
  const std::string place = place_of(
      manifest, {.key = key, .node = manifest.nodes.empty() ? "" : manifest.nodes[key.shard]});
  return fmt::format("\n{} {}{}{}{}\n{}", ranking.search ? "search" : "ranking",
                     printable(ranking.name.id), place.empty() ? "" : " on ", printable(place),
                     ranking.search ? ": " + format_search(record, ranking, *ranking.search) : "",
                     ranking.cases.empty() ? "" : format_ranks(ranking));
}

}  // namespace

std::string format_rankings(const RunRecord& record) {
  const std::vector<Ranking> rankings = rank_all(record);
  std::string text;
  for (const Ranking& ranking :
       std::span(rankings).first(std::min(rankings.size(), most_rankings))) {
    text += format_ranking(record, ranking);
  }
  if (rankings.size() > most_rankings) {
    text += fmt::format("\n... and {} more rankings, in the CSV report\n",
                        rankings.size() - most_rankings);
  }
  if (std::ranges::any_of(rankings, &Ranking::has_winner)) {
    text += fmt::format("\nthe winners as a job file: {}\n",
                        printable((record.folder().path / "best.yaml").native()));
  }
  return text;
}

}  // namespace gridrun
