#include "report/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "report/speed.hpp"

namespace gridrun {

std::string_view name_of(Change change) {
  constexpr std::array names = {"new_failure",     "still_failing", "missing",  "inputs_changed",
                                "outputs_changed", "slower",        "slow_gpu", "inconclusive",
                                "unverified",      "fixed",         "new",      "faster",
                                "within_tolerance"};
  return names.at(static_cast<std::size_t>(change));
}

std::string label_of(Change change) {
  std::string label(change == Change::slow_gpu ? "slow GPU" : name_of(change));
  std::ranges::replace(label, '_', ' ');
  return label;
}

std::string_view name_of(Grade grade) {
  return std::array{"passed", "slower", "failed"}.at(static_cast<std::size_t>(grade));
}

Comparison::Comparison(const RunRecord& baseline, const RunRecord& run,
                       std::optional<double> slower_limit)
    : baseline_folder_(baseline.folder().path),
      run_folder_(run.folder().path),
      run_state_(run.state()),
      slower_limit_(slower_limit),
      environment_(environment_changes(baseline.summary(), run.summary())),
      before_(observe(baseline)),
      now_(observe(run)),
      pairs_(pair_results(before_, now_)) {
  for (const ResultPair& pair : pairs_) {
    judge_result(pair);
    if (slower_limit && pair.before && pair.now && pair.now->has_verdict())
      judge_speed(*pair.before, *pair.now, *slower_limit);
  }
  for (const SlowGpu& gpu : find_slow_gpus(now_, slower_limit.value_or(default_slower_limit)))
    add(Change::slow_gpu, *gpu.slow, describe_slow_gpu(gpu));

  std::set<const Observation*> changed;
  for (const Finding& finding : findings_) changed.insert(finding.subject);
  unchanged_ = pairs_.size() - changed.size();
  std::ranges::stable_sort(findings_, {}, &Finding::change);
}

Grade Comparison::grade() const {
  return findings_.empty() ? Grade::passed : findings_.front().grade;
}

std::optional<std::size_t> Comparison::row_of(const Finding& finding) const {
  const std::size_t row = finding.subject->row;
  return row < now_.size() && &now_[row] == finding.subject ? std::optional(row) : std::nullopt;
}

void Comparison::add(Change change, const Observation& subject, std::string detail) {
  Grade grade = Grade::passed;
  if (change <= Change::slow_gpu && slower_limit_) grade = Grade::slower;
  if (change <= Change::outputs_changed) grade = Grade::failed;
  findings_.push_back({change, &subject, std::move(detail), grade});
}

void Comparison::judge_result(const ResultPair& pair) {
  const auto [before, now] = pair;
  if (!now) {
    return add(Change::missing, *before,
               before->place.empty() || before->uuid.empty()
                   ? "only the baseline has it"
                   : "only the baseline has it on " + before->uuid);
  }
  if (!now->has_verdict())
    return add(Change::missing, *now, now->message.empty() ? "it did not run" : now->message);
  const bool failed_before = before && before->status == Status::failed;
  if (now->status == Status::failed) {
    return add(failed_before ? Change::still_failing : Change::new_failure, *now,
               fmt::format("{}: {}", now->reason, now->message));
  }
  if (!before) return add(Change::new_case, *now, "the baseline has no result for it");
  if (now->status == Status::unverified && before->status != Status::unverified) {
    add(Change::unverified, *now,
        fmt::format("it {} before, and is not checked now", name_of(before->status)));
  } else if (failed_before) {
    add(Change::fixed, *now, "it failed before, with " + before->reason);
  }
  // A failure's digests are nothing to go by.
  if (!failed_before) judge_digests(*before, *now);
}

void Comparison::judge_digests(const Observation& before, const Observation& now) {
  if (std::string change = digest_change(before.inputs, now.inputs, "input"); !change.empty())
    return add(Change::inputs_changed, now, std::move(change));
  const std::string change = digest_change(before.outputs, now.outputs, "output");
  if (change.empty()) return;
  if (!now.exact && now.status == Status::passed)
    return add(Change::within_tolerance, now, "other bits from the same inputs, and verified");
  add(Change::outputs_changed, now, "from the same inputs, " + change);
}

void Comparison::judge_speed(const Observation& before, const Observation& now, double limit) {
  if (const std::string_view obstacle = speed_obstacle(before, now); !obstacle.empty()) {
    ++speed_obstacles_[obstacle];
    return;
  }
  ++speeds_judged_;
  const std::string detail = describe_pace(before.time, now.time);
  switch (judge_pace(before.time, now.time, limit)) {
    case Pace::slower: return add(Change::slower, now, detail);
    case Pace::faster: return add(Change::faster, now, detail);
    case Pace::inconclusive: return add(Change::inconclusive, now, detail + ", within the noise");
    case Pace::same: return;
  }
}

}  // namespace gridrun
