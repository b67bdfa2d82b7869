// Relaunches a program for a long time, to catch a fault that is rare.
#pragma once

#include "execute/launch_check.hpp"
#include "execute/telemetry_log.hpp"

namespace gridrun {

struct SoakOutcome {
  std::optional<Failure> failure;
  SoakSummary summary;
};

// Compares each result, on the device, with the verified one that is there now. It stops at the
// first that the case's own check refuses.
SoakOutcome soak(LoadedCase& loaded, const TestData& data, TelemetryLog& telemetry);

}  // namespace gridrun
