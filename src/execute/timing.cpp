#include "execute/timing.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gridrun {
namespace {

constexpr double warm_up_seconds = 0.05;
// For `samples: auto`. The least time lets clocks settle under the load.
constexpr std::size_t least_samples = 10;
constexpr double least_seconds = 0.25;
constexpr double budget_seconds = 2;
constexpr double quiet_spread = 0.005;
constexpr double telemetry_seconds = 0.2;
constexpr std::size_t samples_if_slow = 3;

void warm_up(LoadedCase& loaded, const Timing& timing) {
  const Stopwatch elapsed;
  do {
    launch(loaded, std::nullopt, {timing.cold_cache});
  } while (elapsed.seconds() < warm_up_seconds * timing.effort);
}

class SampleBudget {
 public:
  explicit SampleBudget(const Timing& timing) : timing_(timing) {}

  bool is_met_by(const std::vector<double>& samples) {
    const std::size_t count = samples.size();
    if (count == samples_if_slow && std::ranges::min(samples) > timing_.slow_ms) return true;
    if (timing_.samples) return count >= *timing_.samples;
    const double seconds = elapsed_.seconds() / timing_.effort;
    if (seconds > budget_seconds) return count >= least_samples / 2;
    if (count < next_look_ || seconds < least_seconds) return false;
    next_look_ = count + (count / 8) + 1;  // each look sorts them all
    return summarise(samples).spread < quiet_spread;
  }

 private:
  const Timing& timing_;
  Stopwatch elapsed_;
  std::size_t next_look_ = least_samples;
};

}  // namespace

TimingSummary summarise(std::vector<double> samples) {
  std::ranges::sort(samples);
  const auto quantile = [&](double share) {
    const double position = share * static_cast<double>(samples.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                     position - std::floor(position));
  };
  const double median = quantile(0.5);
  const double spread = median > 0 ? (quantile(0.75) - quantile(0.25)) / median : 0;
  return {median, samples.front(), quantile(0.25), quantile(0.75), spread, samples.size()};
}

TimingOutcome time_launches(LoadedCase& loaded, const Timing& timing, double first_ms,
                            RelaunchCheck* check, TelemetryLog& telemetry) {
  const auto check_last = [&](const auto& name_of_launch) -> std::optional<Failure> {
    const std::optional<ChangedElement> changed = check ? check->check(false) : std::nullopt;
    return changed ? std::optional(check->failure(*changed, name_of_launch())) : std::nullopt;
  };
  // One that will most likely get few samples is not worth a launch more.
  if (first_ms <= timing.slow_ms) warm_up(loaded, timing);

  SampleBudget budget(timing);
  std::vector<double> samples;
  const auto last_timed = [&] { return fmt::format("timed launch {}", samples.size()); };
  const bool checks_each = check != nullptr && timing.cold_cache;
  for (Stopwatch since_reading; !budget.is_met_by(samples);) {
    const auto poison =
        checks_each ? std::optional(alternating_poison(samples.size())) : std::nullopt;
    samples.push_back(launch(loaded, poison, {timing.cold_cache}).value_or(0));
    if (auto failure = checks_each ? check_last(last_timed) : std::nullopt) return {failure};
    if (since_reading.seconds() < telemetry_seconds) continue;
    telemetry.read();
    since_reading.lap();
  }
  telemetry.read();
  if (check && !checks_each) {
    if (auto failure = check_last(last_timed)) return {failure};
    launch(loaded, Poison::first);
    if (auto failure = check_last([] { return "the launch after the timed ones"; }))
      return {failure};
  }
  return {std::nullopt, summarise(std::move(samples))};
}

}  // namespace gridrun
