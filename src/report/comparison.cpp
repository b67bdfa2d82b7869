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
    if (slower_limit && pair.before && pair.now && pair.now->has_verdict()) {
      judge_speed(*pair.before, *pair.now, *slower_limit);
    }
  }
  for (const SlowGpu& gpu : find_slow_gpus(now_, slower_limit.value_or(default_slower_limit))) {
    add(Change::slow_gpu, *gpu.slow, describe_slow_gpu(gpu));
  }

  std::set<const Observation*> changed;
  for (const Finding& finding : findings_) changed.insert(finding.subject);
  unchanged_ = pairs_.size() - changed.size();
  std::ranges::sort(findings_, {}, [&](const Finding& finding) {
    return std::tuple(finding.change, !row_of(finding), finding.subject->row);
  });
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
  const Observation* const before = pair.before;
  const Observation* const now = pair.now;
  if (!now) {
    const bool on_one_of_several = !before->place.empty() && !before->uuid.empty();
    add(Change::missing, *before,
        "only the baseline has it" + (on_one_of_several ? " on " + before->uuid : ""));
  } else if (!now->has_verdict()) {
    add(Change::missing, *now, now->message.empty() ? "it did not run" : now->message);
  } else if (now->status == Status::failed) {
    const bool is_new = before == nullptr || before->status != Status::failed;
    add(is_new ? Change::new_failure : Change::still_failing, *now,
        fmt::format("{}: {}", now->reason, now->message));
  } else if (!before) {
    add(Change::new_case, *now, "the baseline has no result for it");
  } else {
    judge_status(*before, *now);
    // A failure's digests are nothing to go by.
    if (before->status != Status::failed) judge_digests(*before, *now);
  }
}

void Comparison::judge_status(const Observation& before, const Observation& now) {
  if (now.status == Status::unverified && before.status != Status::unverified) {
    add(Change::unverified, now,
        fmt::format("it {} before, and is not checked now", name_of(before.status)));
  } else if (before.status == Status::failed) {
    add(Change::fixed, now, "it failed before, with " + before.reason);
  }
}

void Comparison::judge_digests(const Observation& before, const Observation& now) {
  const std::string input = digest_change(before.inputs, now.inputs, "input");
  const std::string output = digest_change(before.outputs, now.outputs, "output");
  if (input.empty() && output.empty()) return;
  if (!input.empty()) {
    add(Change::inputs_changed, now, input);
  } else if (!now.exact && now.status == Status::passed) {
    add(Change::within_tolerance, now, "other bits from the same inputs, and verified");
  } else {
    add(Change::outputs_changed, now, "from the same inputs, " + output);
  }
}

void Comparison::judge_speed(const Observation& before, const Observation& now, double limit) {
  if (const std::string_view obstacle = speed_obstacle(before, now); !obstacle.empty()) {
    ++speed_obstacles_[obstacle];
    return;
  }
  ++speeds_judged_;
  const std::string detail = describe_pace(before.time, now.time);
  switch (judge_pace(before.time, now.time, limit)) {
    case Pace::slower: add(Change::slower, now, detail); break;
    case Pace::faster: add(Change::faster, now, detail); break;
    case Pace::inconclusive: add(Change::inconclusive, now, detail + ", within the noise"); break;
    case Pace::same: break;
  }
}

}  // namespace gridrun
