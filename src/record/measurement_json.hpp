// The JSON of a result's parts: its device, launch, measurements and wrong elements. The report's
// page embeds some of them as they are.
#pragma once

#include "base/json.hpp"
#include "case/result.hpp"

namespace gridrun {

void to_json(Json& json, const DeviceIdentity& device);
void from_json(const Json& json, DeviceIdentity& device);
void to_json(Json& json, const LaunchShape& shape);
void from_json(const Json& json, LaunchShape& shape);
void to_json(Json& json, const WrongElements& wrong);
void from_json(const Json& json, WrongElements& wrong);
void to_json(Json& json, const TimingSummary& timing);
void from_json(const Json& json, TimingSummary& timing);
void to_json(Json& json, const TelemetrySummary& telemetry);
void from_json(const Json& json, TelemetrySummary& telemetry);
void to_json(Json& json, const SoakSummary& soak);
void from_json(const Json& json, SoakSummary& soak);

// These take a whole result. Its `kernel_ms` is there already when it is written.
void write_measurements(const Measurements& measured, Json& result);
Measurements read_measurements(const Json& result);

// To four significant digits, or a whole number; null for nothing.
Json rounded_figure(std::optional<double> value);

}  // namespace gridrun
