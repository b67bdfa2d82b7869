// Times a program over many launches.
#pragma once

#include <vector>

#include "execute/relaunch_check.hpp"
#include "execute/telemetry_log.hpp"

namespace gridrun {

TimingSummary summarise(std::vector<double> samples);

struct TimingOutcome {
  std::optional<Failure> failure;
  TimingSummary summary;  // only without a failure
};

// Warms up first, unless the verified launch's `first_ms` shows it to be slow.
// Launches are checked, outside the time that is measured, unless `check` is null.
// With a cold cache each is. With a warm one, which a check would disturb, the last is, and then
// one more over poison.
TimingOutcome time_launches(LoadedCase& loaded, const Timing& timing, double first_ms,
                            RelaunchCheck* check, TelemetryLog& telemetry);

}  // namespace gridrun
