// Times a program over many launches.
#pragma once

#include <vector>

#include "execute/loaded_case.hpp"
#include "execute/telemetry_log.hpp"

namespace gridrun {

TimingSummary summarise(std::vector<double> samples);

// Warms up first.
TimingSummary time_launches(LoadedCase& loaded, const Timing& timing, TelemetryLog& telemetry);

}  // namespace gridrun
