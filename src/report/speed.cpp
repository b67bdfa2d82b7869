#include "report/speed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

// Fewer say nothing about the noise.
constexpr std::uint64_t several_samples = 3;
// What CUDA events resolve.
constexpr double timer_resolution_ms = 0.0005;

bool is_well_timed(const ComparedResult& result) {
  return result.status != Status::failed && result.time.samples >= several_samples &&
         result.time.median > 0;
}

bool is_clearly_slower(const TimingSummary& slow, const TimingSummary& fast) {
  return slow.lower_quartile > fast.upper_quartile &&
         slow.median - fast.median > timer_resolution_ms;
}

using Rivals = std::vector<const ComparedResult*>;

// The well-timed results that share a key, fastest first. Groups of one are left out.
template <class KeyOf>
std::vector<Rivals> group_rivals(std::span<const ComparedResult> run, const KeyOf& key_of) {
  std::map<decltype(key_of(run.front())), std::size_t> positions;
  std::vector<Rivals> groups;
  for (const ComparedResult& result : run) {
    if (!is_well_timed(result)) continue;
    const auto [entry, is_new] = positions.try_emplace(key_of(result), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&result);
  }
  std::erase_if(groups, [](const Rivals& group) { return group.size() < 2; });
  for (Rivals& group : groups) {
    std::ranges::sort(group, {}, [](const ComparedResult* result) {
      return std::pair(result->time.median, result->row);
    });
  }
  return groups;
}

// In a fleet, the median GPU speaks for its model. The order stays.
Rivals median_of_each_case(const Rivals& fastest_first) {
  std::map<std::string_view, std::size_t> gpus;
  for (const ComparedResult* const result : fastest_first) ++gpus[result->id];
  std::map<std::string_view, std::size_t> seen;
  Rivals medians;
  for (const ComparedResult* const result : fastest_first) {
    if (seen[result->id]++ == (gpus[result->id] - 1) / 2) medians.push_back(result);
  }
  return medians;
}

Json launch_entry(const ComparedResult& result) {
  return {{"case", result.id}, {"launch", result.launch}, {"median_ms", result.time.median}};
}

}  // namespace

double parse_slower_limit(std::string_view text) {
  double percent = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), percent);
  if (error != std::errc() || text.substr(rest - text.data()) != "%" || !std::isfinite(percent) ||
      percent < 0) {
    throw BadInput(
        fmt::format("--slower takes a percentage, such as 5%, and got '{}'", shortened(text, 60)));
  }
  return percent / 100;
}

std::string_view speed_obstacle(const ComparedResult& before, const ComparedResult& now) {
  if (before.status == Status::failed || now.status == Status::failed) return "failed";
  if (before.model != now.model) return "on another device model";
  if (!is_well_timed(before) || !is_well_timed(now)) return "with under 3 samples (see 'timing')";
  if (before.layout != now.layout) return "with other shapes or dtypes";
  if (before.cache != now.cache) return "with another cache setting";
  return "";
}

SpeedChange speed_change(const TimingSummary& before, const TimingSummary& now, double limit) {
  if (now.median > before.median * (1 + limit)) {
    return is_clearly_slower(now, before) ? SpeedChange::slower : SpeedChange::inconclusive;
  }
  const bool faster = before.median > now.median * (1 + limit) && is_clearly_slower(before, now);
  return faster ? SpeedChange::faster : SpeedChange::same;
}

std::string format_speed_change(const ComparedResult& before, const ComparedResult& now) {
  const auto time_text = [](const ComparedResult& result) {
    return fmt::format("{:.4g} ms{}", result.time.median, result.throttled ? " (throttled)" : "");
  };
  return fmt::format("{:+.1f}%: {} against {}", ((now.time.median / before.time.median) - 1) * 100,
                     time_text(now), time_text(before));
}

std::vector<SlowGpu> find_slow_gpus(std::span<const ComparedResult> run, double limit) {
  const auto case_and_model = [](const ComparedResult& result) {
    return std::tie(result.id, result.model);
  };
  std::vector<SlowGpu> found;
  for (const Rivals& group : group_rivals(run, case_and_model)) {
    // Only those behind it can be slower, and for each of them it is the others' lower median.
    const ComparedResult* const typical = group[(group.size() - 2) / 2];
    for (const ComparedResult* const result : group) {
      if (speed_change(typical->time, result->time, limit) == SpeedChange::slower) {
        found.push_back({result, typical, group.size() - 1});
      }
    }
  }
  std::ranges::sort(found, {}, [](const SlowGpu& gpu) { return gpu.slow->row; });
  return found;
}

std::string format_slow_gpu(const SlowGpu& gpu) {
  return fmt::format("{} on {} of its model", format_speed_change(*gpu.typical, *gpu.slow),
                     counted(gpu.others, "other"));
}

Json find_fastest_launches(std::span<const ComparedResult> run) {
  // By the work done, not by the swept path: a param may set the launch shape too.
  const auto work_and_model = [&](const ComparedResult& result) {
    return std::tuple(result.job, result.model, result.layout, result.cache, result.inputs,
                      result.exact ? result.outputs : 0);
  };
  Json fastest = Json::array();
  for (const Rivals& on_every_gpu : group_rivals(run, work_and_model)) {
    const Rivals group = median_of_each_case(on_every_gpu);
    const ComparedResult& best = *group.front();
    if (best.is_point) continue;  // a search has its own ranking
    if (std::ranges::all_of(group,
                            [&](const auto* rival) { return rival->launch == best.launch; })) {
      continue;
    }
    Json ties = Json::array();
    for (const ComparedResult* const rival : std::span(group).subspan(1)) {
      if (!is_clearly_slower(rival->time, best.time)) ties.push_back(launch_entry(*rival));
    }
    Json entry = {{"job", best.job}, {"device", best.model}};
    entry.update(launch_entry(best));
    entry["tried"] = group.size();
    entry["ties"] = std::move(ties);
    fastest.push_back(std::move(entry));
  }
  return fastest;
}

}  // namespace gridrun
