// Relaunches a program for a long time, to catch a fault that is rare.
#pragma once

#include "execute/relaunch_check.hpp"
#include "execute/telemetry_log.hpp"

namespace gridrun {

struct SoakOutcome {
  std::optional<Failure> failure;
  SoakSummary summary;
};

// Stops at the first launch that `check` refuses.
SoakOutcome soak(LoadedCase& loaded, RelaunchCheck& check, TelemetryLog& telemetry);

}  // namespace gridrun
