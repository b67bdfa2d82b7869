#pragma once

#include "run/timing.hpp"
#include "run/verdict.hpp"

namespace gridrun {

struct SoakOutcome {
  std::optional<Failure> failure;
  Json record;
};

// Relaunches for the case's soak time, and compares each result, on the device, with the verified
// one that is there now. It stops at the first that the case's own check refuses.
SoakOutcome soak(Rig& rig, const Trial& trial, TelemetryLog& telemetry);

}  // namespace gridrun
