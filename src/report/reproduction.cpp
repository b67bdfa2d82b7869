#include "report/reproduction.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "record/kept_files.hpp"
#include "report/changes.hpp"
#include "report/summary.hpp"
#include "report/table.hpp"

namespace gridrun {
namespace {

struct CaseVerdict {
  std::string_view verdict;
  std::string detail;
};

std::string outcome_of(const CaseResult& result) {
  return fmt::format("{}{}{}", name_of(result.status()), result.reason().empty() ? "" : " with ",
                     result.reason());
}

CaseVerdict compare_case(const CaseResult& before, const CaseResult& now) {
  if (before.status() == Status::not_run) return {"missing", "the original has no result"};
  if (now.status() == Status::not_run) return {"missing", "it did not run now"};
  // A search that is left with only such points fails with one of them.
  if ((before.skipped || now.skipped) && before.reason() == now.reason()) {
    return {"identical", "it could not run again"};
  }
  if (outcome_of(before) != outcome_of(now)) {
    return {"different",
            fmt::format("it {} now, and {} before", outcome_of(now), outcome_of(before))};
  }
  const std::string input =
      digest_change(digests_of(before.inputs), digests_of(now.inputs), "input");
  if (!input.empty()) return {"different", input};
  const std::string output =
      digest_change(digests_of(before.outputs), digests_of(now.outputs), "output");
  if (output.empty()) return {"identical", now.failure ? "it " + outcome_of(now) + " again" : ""};
  if (!now.is_exact() && now.status() == Status::passed) {
    return {"verified", "other bits, within its tolerance"};
  }
  return {"different", output};
}

// Of a case's results on several GPUs, the same GPU's, or else the first with a verdict.
CaseResult counterpart(const RunRecord& original, std::span<const ResultKey> candidates,
                       const CaseResult& now) {
  for (const ResultKey& key : candidates) {
    if (CaseResult candidate = original.result(key); candidate.uuid() == now.uuid()) {
      return candidate;
    }
  }
  return candidates.empty() ? CaseResult() : original.result(candidates.front());
}

Json damaged_files(const RunRecord& run, std::span<const ResultKey> results) {
  std::vector<std::vector<FileProblem>> problems(results.size());
  parallel_for(results.size(), [&](std::uint64_t i, unsigned) {
    problems[i] = check_kept_files(run.folder(), run.read(results[i]));
  });
  Json files = Json::array();
  for (const auto& of_result : problems) {
    for (const auto& [file, missing] : of_result) {
      files.push_back({{"file", file}, {"problem", missing ? "missing" : "altered"}});
    }
  }
  return files;
}

}  // namespace

Json check_reproduction(const RunRecord& original, const RunRecord& rerun) {
  std::unordered_map<std::string, std::vector<ResultKey>> by_id;
  original.for_each_result([&](const ResultLine& line) {
    if (line.status != Status::not_run) {
      by_id[original.cases().id(line.key.index)].push_back(line.key);
    }
  });
  Json cases = Json::array();
  std::vector<ResultKey> repeated;
  bool reproduced = true;
  rerun.for_each_result([&](const ResultLine& line) {
    const CaseResult now = line.decode();
    const std::vector<ResultKey>& candidates = by_id[rerun.cases().id(line.key.index)];
    if (line.key.slot == 0) repeated.insert(repeated.end(), candidates.begin(), candidates.end());
    const auto [verdict, detail] = compare_case(counterpart(original, candidates, now), now);
    reproduced &= verdict == "identical" || verdict == "verified";
    cases.push_back({{"case", now.name.id}, {"verdict", verdict}, {"detail", detail}});
  });
  // Deleting outputs to save space harms nothing; an altered one is not what the record says.
  const Json files = damaged_files(original, repeated);
  for (const Json& file : files) reproduced &= file["problem"] == "missing";
  return {{"original", original.folder().path.native()},
          {"reproduced", reproduced},
          {"cases", cases},
          {"files", files},
          {"environment", environment_changes(original.summary(), rerun.summary())}};
}

std::string format_reproduction(const Json& reproduction) {
  constexpr std::size_t most_listed = 60;
  const Json& cases = reproduction["cases"];
  Table table({"case", "against the original", "detail"});
  std::map<std::string, std::size_t> counts;
  std::size_t rows = 0;
  for (const Json& entry : cases) {
    const std::string verdict = entry["verdict"];
    ++counts[verdict];
    if ((cases.size() <= most_listed || verdict != "identical") && ++rows <= most_listed) {
      table.add({entry["case"], verdict, entry["detail"]});
    }
  }
  std::string text = rows > 0 ? table.text() + "\n" : "";
  for (std::size_t listed = 0; const Json& file : reproduction["files"]) {
    if (++listed <= most_listed) {
      text += printable(fmt::format("the original's {} is {}", text_at(file, "/file"),
                                    text_at(file, "/problem"))) +
              "\n";
    }
  }
  std::vector<std::string> tally;
  tally.reserve(counts.size());
  for (const auto& [verdict, count] : counts) tally.push_back(fmt::format("{} {}", count, verdict));
  return text + format_environment_changes(reproduction["environment"]) +
         fmt::format("{}: {}\n",
                     reproduction["reproduced"] == true ? "reproduced" : "NOT REPRODUCED",
                     fmt::join(tally, ", "));
}

}  // namespace gridrun
