// Collects a device's state over a series of launches.
#pragma once

#include "case/device.hpp"

namespace gridrun {

class TelemetryLog {
 public:
  explicit TelemetryLog(Device& device) : device_(device), first_(device.telemetry()) {}

  const std::optional<Telemetry>& read();
  // The last reading, with any throttling and new ECC errors since the first.
  [[nodiscard]] std::optional<TelemetrySummary> summary() const;

 private:
  Device& device_;
  std::optional<Telemetry> first_;
  std::optional<Telemetry> last_;
  std::vector<std::string> throttle_reasons_;
};

}  // namespace gridrun
