#include "device/gpu/telemetry.hpp"

#include <array>
#include <utility>

#include "device/nvml.hpp"

namespace gridrun {
namespace {

constexpr int nvml_clock_sm = 1;
constexpr int nvml_clock_memory = 2;
constexpr int nvml_temperature_gpu = 0;
// Idling and clocks that an administrator chose are not throttling.
constexpr auto nvml_throttle_bits = std::to_array<std::pair<unsigned long long, const char*>>({
    {0x04, "power cap"},
    {0x08, "hardware slowdown"},
    {0x20, "thermal"},
    {0x40, "hardware thermal"},
    {0x80, "power brake"},
});

}  // namespace

std::optional<Telemetry> read_telemetry(const std::string& uuid) {
  if (uuid.empty() || nvml::start() != nvml::Status::success) return std::nullopt;
  nvml::Gpu gpu =
      nvml::query<nvml::Gpu>("nvmlDeviceGetHandleByUUID", uuid.c_str()).value_or(nullptr);
  if (!gpu) return std::nullopt;

  const auto ecc_errors = [&](int kind) {
    return nvml::query<unsigned long long>("nvmlDeviceGetTotalEccErrors", gpu, kind,
                                           nvml::volatile_counter);
  };
  Telemetry now{
      .sm_clock_mhz = nvml::query<unsigned>("nvmlDeviceGetClockInfo", gpu, nvml_clock_sm),
      .memory_clock_mhz = nvml::query<unsigned>("nvmlDeviceGetClockInfo", gpu, nvml_clock_memory),
      .temperature_c = nvml::query<unsigned>("nvmlDeviceGetTemperature", gpu, nvml_temperature_gpu),
      .ecc_corrected = ecc_errors(nvml::corrected_errors),
      .ecc_uncorrected = ecc_errors(nvml::uncorrected_errors)};
  if (const auto milliwatts = nvml::query<unsigned>("nvmlDeviceGetPowerUsage", gpu)) {
    now.power_w = *milliwatts / 1e3;
  }
  const auto reasons =
      nvml::query<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons", gpu);
  for (const auto& [bit, name] : nvml_throttle_bits) {
    if ((reasons.value_or(0) & bit) != 0) now.throttle_reasons.emplace_back(name);
  }
  return now;
}

}  // namespace gridrun
