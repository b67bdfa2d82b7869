#include "device/gpu/telemetry.hpp"

#include <dlfcn.h>

#include <array>
#include <utility>

namespace gridrun {
namespace {

// Some toolkits lack nvml.h, so the few constants of NVML's stable interface are repeated here.
constexpr int nvml_clock_sm = 1;
constexpr int nvml_clock_memory = 2;
constexpr int nvml_temperature_gpu = 0;
constexpr int nvml_errors_corrected = 0;
constexpr int nvml_errors_uncorrected = 1;
constexpr int nvml_volatile_counter = 0;
// Idling and clocks that an administrator chose are not throttling.
constexpr auto nvml_throttle_bits = std::to_array<std::pair<unsigned long long, const char*>>({
    {0x04, "power cap"},
    {0x08, "hardware slowdown"},
    {0x20, "thermal"},
    {0x40, "hardware thermal"},
    {0x80, "power brake"},
});

template <class... Arguments>
bool call_nvml(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  void* const function = library ? dlsym(library, name) : nullptr;
  return function && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

template <class Value, class... Arguments>
std::optional<Value> query_nvml(const char* name, Arguments... arguments) {
  Value value{};
  return call_nvml(name, arguments..., &value) ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<Telemetry> read_telemetry(const std::string& uuid) {
  if (uuid.empty()) return std::nullopt;
  static const bool started = call_nvml("nvmlInit_v2");
  void* gpu = nullptr;
  if (!started || !call_nvml("nvmlDeviceGetHandleByUUID", uuid.c_str(), &gpu)) return std::nullopt;

  const auto ecc_errors = [&](int kind) {
    return query_nvml<unsigned long long>("nvmlDeviceGetTotalEccErrors", gpu, kind,
                                          nvml_volatile_counter);
  };
  Telemetry now{
      .sm_clock_mhz = query_nvml<unsigned>("nvmlDeviceGetClockInfo", gpu, nvml_clock_sm),
      .memory_clock_mhz = query_nvml<unsigned>("nvmlDeviceGetClockInfo", gpu, nvml_clock_memory),
      .temperature_c = query_nvml<unsigned>("nvmlDeviceGetTemperature", gpu, nvml_temperature_gpu),
      .ecc_corrected = ecc_errors(nvml_errors_corrected),
      .ecc_uncorrected = ecc_errors(nvml_errors_uncorrected)};
  if (const auto milliwatts = query_nvml<unsigned>("nvmlDeviceGetPowerUsage", gpu)) {
    now.power_w = *milliwatts / 1e3;
  }
  const auto reasons =
      query_nvml<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons", gpu);
  for (const auto& [bit, name] : nvml_throttle_bits) {
    if ((reasons.value_or(0) & bit) != 0) now.throttle_reasons.emplace_back(name);
  }
  return now;
}

}  // namespace gridrun
