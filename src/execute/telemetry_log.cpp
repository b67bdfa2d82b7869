#include "execute/telemetry_log.hpp"

#include <algorithm>

namespace gridrun {

const std::optional<Telemetry>& TelemetryLog::read() {
  last_ = device_.telemetry();
  for (const std::string& reason : last_.value_or(Telemetry()).throttle_reasons) {
    if (std::ranges::count(throttle_reasons_, reason) == 0) throttle_reasons_.push_back(reason);
  }
  return last_;
}

std::optional<TelemetrySummary> TelemetryLog::summary() const {
  if (!first_ || !last_) return std::nullopt;
  const auto increase = [](std::optional<std::uint64_t> before,
                           std::optional<std::uint64_t> after) {
    return before && after ? std::optional(*after - std::min(*before, *after)) : std::nullopt;
  };
  TelemetrySummary summary{*last_, !throttle_reasons_.empty(),
                           increase(first_->ecc_corrected, last_->ecc_corrected),
                           increase(first_->ecc_uncorrected, last_->ecc_uncorrected)};
  summary.last.throttle_reasons = throttle_reasons_;
  return summary;
}

}  // namespace gridrun
