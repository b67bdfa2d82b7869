#include "execute/timing.hpp"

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

TimingSummary time_launches(LoadedCase& loaded, const Timing& timing, TelemetryLog& telemetry) {
  Stopwatch elapsed;
  do {
    launch(loaded, std::nullopt, {timing.cold_cache});
  } while (elapsed.seconds() < warm_up_seconds);

  std::vector<double> samples;
  std::size_t next_look = least_samples;
  const auto enough = [&] {
    if (timing.samples) return samples.size() >= *timing.samples;
    if (elapsed.seconds() > budget_seconds) return samples.size() >= least_samples / 2;
    if (samples.size() < next_look || elapsed.seconds() < least_seconds) return false;
    next_look = samples.size() + (samples.size() / 8) + 1;  // each look sorts them all
    return summarise(samples).spread < quiet_spread;
  };
  elapsed.lap();
  for (Stopwatch since_reading; !enough();) {
    samples.push_back(launch(loaded, std::nullopt, {timing.cold_cache}).value_or(0));
    if (since_reading.seconds() < telemetry_seconds) continue;
    telemetry.read();
    since_reading.lap();
  }
  telemetry.read();
  return summarise(std::move(samples));
}

}  // namespace gridrun
