#include "execute/soak.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace gridrun {
namespace {

// The kernel's speed over time, in at most about sixty windows.
class RateSeries {
 public:
  RateSeries(double total_seconds, TelemetryLog& telemetry)
      : window_seconds_(std::max(1.0, total_seconds / 60)), telemetry_(telemetry) {}

  void add(double milliseconds, double now) {
    busy_ms_ += milliseconds;
    ++launches_;
    if (now >= window_seconds_ * static_cast<double>(points_.size() + 1)) close_window(now);
  }

  std::vector<SoakWindow> finish(double now) {
    if (launches_ > 0) close_window(now);
    return points_;
  }

 private:
  void close_window(double now) {
    points_.push_back({now, launches_, busy_ms_ / static_cast<double>(launches_),
                       telemetry_.read().value_or(Telemetry())});
    busy_ms_ = 0;
    launches_ = 0;
  }

  double window_seconds_;
  TelemetryLog& telemetry_;
  std::vector<SoakWindow> points_;
  double busy_ms_ = 0;
  std::uint64_t launches_ = 0;
};

}  // namespace

SoakOutcome soak(LoadedCase& loaded, RelaunchCheck& check, TelemetryLog& telemetry) {
  const Case& spec = loaded.spec;
  SoakOutcome outcome;
  SoakSummary& summary = outcome.summary;
  RateSeries series(spec.options.soak_seconds, telemetry);
  double busy_ms = 0;
  const Stopwatch elapsed;
  do {
    // Poison each time, or a launch that wrote nothing would pass on the last one's result.
    const double milliseconds = launch(loaded, alternating_poison(++summary.launches)).value_or(0);
    busy_ms += milliseconds;
    series.add(milliseconds, elapsed.seconds());
    const std::optional<ChangedElement> changed = check.check(true);
    if (!changed) continue;
    outcome.failure =
        check.failure(*changed, fmt::format("launch {}, {} into the soak,", summary.launches,
                                            format_seconds(elapsed.seconds())));
    const auto& [buffer, element] = *changed;
    summary.difference = {summary.launches, spec.buffers[buffer].name, element.index,
                          element.got_bits, element.want_bits};
  } while (!outcome.failure && elapsed.seconds() < spec.options.soak_seconds);
  summary.within_tolerance = check.within_tolerance();
  summary.seconds = elapsed.seconds();
  summary.busy = busy_ms / 1e3 / summary.seconds;
  summary.series = series.finish(summary.seconds);
  return outcome;
}

}  // namespace gridrun
