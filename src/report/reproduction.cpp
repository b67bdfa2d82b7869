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

std::string outcome_of(const Json& result) {
  const std::string reason = text_at(result, "/reason");
  return text_at(result, "/status") + (reason.empty() ? "" : " with " + reason);
}

CaseVerdict judge_case(const Json& before, const Json& now) {
  if (before.at("status") == "not_run") return {"missing", "the original has no result"};
  if (now.at("status") == "not_run") return {"missing", "it did not run now"};
  if (outcome_of(before) != outcome_of(now)) {
    return {"different",
            fmt::format("it {} now, and {} before", outcome_of(now), outcome_of(before))};
  }
  const auto change_in = [&](const std::string& noun) {
    return digest_change(digests_of(before.at(noun + "s")), digests_of(now.at(noun + "s")), noun);
  };
  if (const std::string change = change_in("input"); !change.empty()) return {"different", change};
  const std::string change = change_in("output");
  if (change.empty()) {
    return {"identical", now["status"] == "failed" ? "it " + outcome_of(now) + " again" : ""};
  }
  if (now.at("exact") == false && now["status"] == "passed") {
    return {"verified", "other bits, within its tolerance"};
  }
  return {"different", change};
}

// Of a case's results on several GPUs, the same GPU's, or else the first with a verdict.
const Result* counterpart(const std::vector<const Result*>& candidates, const Json& now) {
  for (const Result* const candidate : candidates) {
    if (candidates.size() > 1 &&
        text_at(candidate->json(), "/device/uuid") == text_at(now, "/device/uuid")) {
      return candidate;
    }
  }
  return candidates.empty() ? nullptr : candidates.front();
}

Json damaged_files(const RunFolder& run, const std::vector<const Result*>& results) {
  std::vector<std::vector<FileProblem>> problems(results.size());
  parallel_for(results.size(), [&](std::uint64_t i, unsigned) {
    problems[i] = check_kept_files(run, *results[i]);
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

Json judge_reproduction(const RunRecord& original, const RunRecord& rerun) {
  std::unordered_map<std::string, std::vector<const Result*>> by_id;
  original.for_each_result([&](const Result& result) {
    if (result.status != Status::not_run) {
      by_id[parse_record(result.line, 1).at("case")].push_back(original.find(result.key));
    }
  });
  Json cases = Json::array();
  std::vector<const Result*> repeated;
  bool reproduced = true;
  rerun.for_each_result([&](const Result& result) {
    const Json now = result.json();
    const std::vector<const Result*>& candidates = by_id[now.at("case")];
    if (result.key.slot == 0) repeated.insert(repeated.end(), candidates.begin(), candidates.end());
    const Result* const before = counterpart(candidates, now);
    const auto [verdict, detail] =
        judge_case(before ? before->json() : Json{{"status", "not_run"}}, now);
    reproduced &= verdict == "identical" || verdict == "verified";
    cases.push_back({{"case", now["case"]}, {"verdict", verdict}, {"detail", detail}});
  });
  // Deleting outputs to save space harms nothing; an altered one is not what the record says.
  const Json files = damaged_files(original.folder(), repeated);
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
