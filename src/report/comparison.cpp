#include "report/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "report/changes.hpp"
#include "report/speed.hpp"

namespace gridrun {

std::string_view name_of(Change change) {
  constexpr std::array names = {"new_failure",      "still_failing",  "missing",  "inputs_changed",
                                "outputs_changed",  "slower",         "slow_gpu", "inconclusive",
                                "unverified",       "fixed",          "new",      "faster",
                                "within_tolerance", "metrics_changed"};
  return names.at(static_cast<std::size_t>(change));
}

std::string label_of(Change change) {
  std::string label(change == Change::slow_gpu ? "slow GPU" : name_of(change));
  std::ranges::replace(label, '_', ' ');
  return label;
}

Comparison::Comparison(const RunRecord& baseline, const RunRecord& run,
                       std::optional<double> slower_limit)
    : baseline_folder_(baseline.folder().path),
      run_folder_(run.folder()),
      run_state_(run.state()),
      best_verdict_(run.verdict() == RunVerdict::unverified ? RunVerdict::unverified
                                                            : RunVerdict::passed),
      slower_limit_(slower_limit),
      environment_(environment_changes(baseline.summary(), run.summary())),
      before_(baseline),
      now_(run),
      pairs_(pair_results(before_.results(), now_.results())) {
  if (std::ranges::none_of(before_.results(), &ComparedResult::has_verdict)) {
    throw BadInput(
        fmt::format("the baseline '{}' has no results to compare with", baseline_folder_.native()));
  }
  for (const SearchKey& search : run.searches()) {
    if (run.has_ended(search))
      ended_searches_.insert(run.cases().searches()[search.search].name.id);
  }
  for (const ResultPair& pair : pairs_) {
    compare_result(pair, baseline, run);
    if (pair.before && pair.now && pair.before->has_metrics && pair.now->has_metrics) {
      compare_metrics(baseline.result(pair.before->key), run.result(pair.now->key), *pair.now);
    }
    if (slower_limit && pair.before && pair.now && pair.now->has_verdict() &&
        pair.now->status != Status::skipped) {
      compare_speed(*pair.before, *pair.now, *slower_limit);
    }
  }
  for (const SlowGpu& gpu :
       find_slow_gpus(now_.results(), slower_limit.value_or(default_slower_limit))) {
    add(Change::slow_gpu, *gpu.slow, format_slow_gpu(gpu));
  }

  std::set<const ComparedResult*> changed;
  for (const Difference& difference : differences_) changed.insert(difference.subject);
  unchanged_ = pairs_.size() - changed.size();
  std::ranges::sort(differences_, {}, [&](const Difference& difference) {
    return std::tuple(difference.change, !row_of(difference), difference.subject->row);
  });
}

RunVerdict Comparison::verdict() const {
  return std::max(best_verdict_,
                  differences_.empty() ? best_verdict_ : differences_.front().verdict);
}

std::optional<std::size_t> Comparison::row_of(const Difference& difference) const {
  const std::size_t row = difference.subject->row;
  const std::vector<ComparedResult>& rows = now_.results();
  return row < rows.size() && &rows[row] == difference.subject ? std::optional(row) : std::nullopt;
}

void Comparison::add(Change change, const ComparedResult& subject, std::string detail) {
  RunVerdict verdict = RunVerdict::passed;
  if (change <= Change::slow_gpu && slower_limit_) verdict = RunVerdict::slower;
  if (change <= Change::outputs_changed) verdict = RunVerdict::failed;
  differences_.push_back({change, &subject, std::move(detail), verdict});
}

void Comparison::miss_result(const ComparedResult& before, const RunRecord& baseline) {
  // A search need not try the same points again, but it must have been made.
  if (before.is_point) {
    const CaseList& cases = baseline.cases();
    if (ended_searches_.contains(
            cases.searches()[cases.search_of(before.key.index).value_or(0)].name.id))
      return;
  }
  const std::vector<std::string>& nodes = baseline.folder().manifest.nodes;
  if (!nodes.empty() && run_folder_.manifest.passed_over.contains(nodes.at(before.key.shard)))
    return;
  const bool on_one_of_several = !before.place.empty() && !before.uuid.empty();
  add(Change::missing, before,
      "only the baseline has it" + (on_one_of_several ? fmt::format(" on {}", before.uuid) : ""));
}

void Comparison::compare_result(const ResultPair& pair, const RunRecord& baseline,
                                const RunRecord& run) {
  const ComparedResult* const before = pair.before;
  const ComparedResult* const now = pair.now;
  if (!now) {
    miss_result(*before, baseline);
  } else if (now->status == Status::skipped) {
    const bool ran_before =
        before != nullptr && before->status != Status::skipped && before->status != Status::failed;
    if (ran_before)
      add(Change::missing, *now,
          "it ran before, and is skipped now: " + run.result(now->key).message());
  } else if (!now->has_verdict()) {
    const std::string why = run.result(now->key).why_not_run;
    add(Change::missing, *now, why.empty() ? "it did not run" : why);
  } else if (now->status == Status::failed) {
    const bool is_new = before == nullptr || before->status != Status::failed;
    const CaseResult failed = run.result(now->key);
    add(is_new ? Change::new_failure : Change::still_failing, *now,
        fmt::format("{}: {}", failed.reason(), failed.message()));
  } else if (!before || before->status == Status::skipped) {
    if (before || !now->is_point) add(Change::new_case, *now, "the baseline has no result for it");
  } else if (now->kind != before->kind && now->uuid.empty() &&
             run.folder().manifest.device.kind == DeviceChoice::Kind::automatic) {
    add(Change::missing, *now,
        fmt::format("`device: auto` found no driver and took the CPU, and the baseline ran on {}",
                    before->model));
  } else {
    compare_with_earlier(*before, *now, baseline, run);
  }
}

void Comparison::compare_with_earlier(const ComparedResult& before, const ComparedResult& now,
                                      const RunRecord& baseline, const RunRecord& run) {
  if (now.status == Status::unverified && before.status != Status::unverified) {
    add(Change::unverified, now,
        fmt::format("it {} before, and is not checked now", name_of(before.status)));
  } else if (before.status == Status::failed) {
    add(Change::fixed, now,
        fmt::format("it failed before, with {}", baseline.result(before.key).reason()));
  }
  // A failure's digests are nothing to go by.
  if (before.status != Status::failed &&
      (before.inputs != now.inputs || before.outputs != now.outputs ||
       before.layout != now.layout || before.op != now.op)) {
    compare_digests(baseline.result(before.key), run.result(now.key), now);
  }
}

void Comparison::compare_digests(const CaseResult& before, const CaseResult& now,
                                 const ComparedResult& subject) {
  const std::string input =
      digest_change(digests_of(before.inputs), digests_of(now.inputs), "input");
  const auto work_of = [](const CaseResult& result) {
    return fmt::format("{} in {}", result.summary ? result.summary->op : "", format_layout(result));
  };
  if (work_of(before) != work_of(now)) {
    add(Change::inputs_changed, subject,
        fmt::format("it is {}, and was {}", work_of(now), work_of(before)));
  } else if (!input.empty()) {
    add(Change::inputs_changed, subject, input);
  } else if (!subject.exact && subject.status == Status::passed) {
    add(Change::within_tolerance, subject, "other bits from the same inputs, and verified");
  } else {
    add(Change::outputs_changed, subject,
        "from the same inputs, " +
            digest_change(digests_of(before.outputs), digests_of(now.outputs), "output"));
  }
}

// Nothing says which way is better for a metric, so only its `limits` can fail a run.
void Comparison::compare_metrics(const CaseResult& before, const CaseResult& now,
                                 const ComparedResult& subject) {
  std::string detail;
  for (const auto& [name, value] : now.measured.metrics) {
    for (const auto& [earlier_name, earlier] : before.measured.metrics) {
      const double noise = std::abs(earlier) * slower_limit_.value_or(default_slower_limit);
      if (earlier_name != name || std::abs(value - earlier) <= noise) continue;
      detail += fmt::format("{}{} {} -> {}", detail.empty() ? "" : ", ", name, earlier, value);
    }
  }
  if (!detail.empty()) add(Change::metrics_changed, subject, detail);
}

void Comparison::compare_speed(const ComparedResult& before, const ComparedResult& now,
                               double limit) {
  if (const std::string_view obstacle = speed_obstacle(before, now); !obstacle.empty()) {
    ++speed_obstacles_[obstacle];
    return;
  }
  ++speeds_judged_;
  const std::string detail = format_speed_change(before, now);
  switch (speed_change(before.time, now.time, limit)) {
    case SpeedChange::slower: add(Change::slower, now, detail); break;
    case SpeedChange::faster: add(Change::faster, now, detail); break;
    case SpeedChange::inconclusive:
      add(Change::inconclusive, now, detail + ", within the noise");
      break;
    case SpeedChange::same: break;
  }
}

}  // namespace gridrun
