#pragma once

#include "base/json.hpp"
#include "device/telemetry.hpp"
#include "run/rig.hpp"

namespace gridrun {

// Milliseconds.
struct TimingSummary {
  double median = 0;
  double min = 0;
  double lower_quartile = 0;
  double upper_quartile = 0;
  std::size_t samples = 0;

  // The distance between the quartiles, as a share of the median: noise, without the outliers.
  [[nodiscard]] double spread() const {
    return median > 0 ? (upper_quartile - lower_quartile) / median : 0;
  }
};

TimingSummary summarise(std::vector<double> samples);
Json to_json(const TimingSummary& summary);

// Collects a GPU's state over a series of launches.
class TelemetryLog {
 public:
  explicit TelemetryLog(const DeviceInfo& device);
  const std::optional<Telemetry>& read();
  // The last reading, with any throttling and new ECC errors since the first. Null without NVML.
  [[nodiscard]] Json json() const;

 private:
  std::string uuid_;
  std::optional<Telemetry> first_;
  std::optional<Telemetry> last_;
  std::vector<std::string> throttle_reasons_;
};

// Warms up, then times launches.
TimingSummary time_launches(Rig& rig, const Timing& timing, TelemetryLog& telemetry);

}  // namespace gridrun
