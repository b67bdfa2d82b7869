#include "run/timing.hpp"

#include <algorithm>

namespace gridrun {
namespace {

constexpr double warm_up_seconds = 0.05;
// For `samples: auto`. The least time lets clocks settle under the load.
constexpr std::size_t least_samples = 10;
constexpr double least_seconds = 0.25;
constexpr double budget_seconds = 2;
constexpr double quiet_spread = 0.005;
constexpr double telemetry_seconds = 0.2;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace

TimingSummary summarise(std::vector<double> samples) {
  std::ranges::sort(samples);
  const auto quantile = [&](double share) {
    const double position = share * static_cast<double>(samples.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                     position - std::floor(position));
  };
  return {quantile(0.5), samples.front(), quantile(0.25), quantile(0.75), samples.size()};
}

Json to_json(const TimingSummary& summary) {
  const auto to_nanoseconds = [](double milliseconds) {
    return std::round(milliseconds * 1e6) / 1e6;
  };
  Json json = {{"median", to_nanoseconds(summary.median)},
               {"min", to_nanoseconds(summary.min)},
               {"samples", summary.samples}};
  if (summary.samples > 1) {
    json["q1"] = to_nanoseconds(summary.lower_quartile);
    json["q3"] = to_nanoseconds(summary.upper_quartile);
    json["spread"] = std::round(summary.spread() * 1e6) / 1e6;
  }
  return json;
}

TelemetryLog::TelemetryLog(const DeviceInfo& device)
    : uuid_(device.uuid), first_(read_telemetry(uuid_)) {}

const std::optional<Telemetry>& TelemetryLog::read() {
  last_ = read_telemetry(uuid_);
  for (const std::string& reason : last_.value_or(Telemetry()).throttle_reasons) {
    if (std::ranges::count(throttle_reasons_, reason) == 0) throttle_reasons_.push_back(reason);
  }
  return last_;
}

Json TelemetryLog::json() const {
  if (!first_ || !last_) return nullptr;
  const auto increase = [](std::optional<std::uint64_t> before,
                           std::optional<std::uint64_t> after) {
    return before && after ? Json(*after - std::min(*before, *after)) : Json();
  };
  return {{"sm_clock_mhz", or_null(last_->sm_clock_mhz)},
          {"memory_clock_mhz", or_null(last_->memory_clock_mhz)},
          {"temperature_c", or_null(last_->temperature_c)},
          {"power_w", or_null(last_->power_w)},
          {"throttled", !throttle_reasons_.empty()},
          {"throttle_reasons", throttle_reasons_},
          {"ecc_corrected", or_null(last_->ecc_corrected)},
          {"ecc_uncorrected", or_null(last_->ecc_uncorrected)},
          {"new_ecc_corrected", increase(first_->ecc_corrected, last_->ecc_corrected)},
          {"new_ecc_uncorrected", increase(first_->ecc_uncorrected, last_->ecc_uncorrected)}};
}

TimingSummary time_launches(Rig& rig, const Timing& timing, TelemetryLog& telemetry) {
  Stopwatch elapsed;
  do {
    rig.launch(std::nullopt, timing.cold_cache);
  } while (elapsed.seconds() < warm_up_seconds);

  std::vector<double> samples;
  std::size_t next_look = least_samples;
  const auto enough = [&] {
    if (timing.samples) return samples.size() >= *timing.samples;
    if (elapsed.seconds() > budget_seconds) return samples.size() >= least_samples / 2;
    if (samples.size() < next_look || elapsed.seconds() < least_seconds) return false;
    next_look = samples.size() + (samples.size() / 8) + 1;  // each look sorts them all
    return summarise(samples).spread() < quiet_spread;
  };
  elapsed.lap();
  for (Stopwatch since_reading; !enough();) {
    samples.push_back(rig.launch(std::nullopt, timing.cold_cache));
    if (since_reading.seconds() < telemetry_seconds) continue;
    telemetry.read();
    since_reading.lap();
  }
  telemetry.read();
  return summarise(std::move(samples));
}

}  // namespace gridrun
