// What a case's result says about speed, and about the device's state while it ran.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gridrun {

// Milliseconds.
struct TimingSummary {
  double median = 0;
  double min = 0;
  double lower_quartile = 0;
  double upper_quartile = 0;
  // The distance between the quartiles, as a share of the median: noise, without the outliers.
  double spread = 0;
  std::uint64_t samples = 0;
};

struct Rates {
  std::optional<double> gb_per_s;
  std::optional<double> tflop_per_s;
  std::optional<double> upload_gb_per_s;
  std::optional<double> download_gb_per_s;
};

// What the compiler gave a user's kernel.
struct KernelResources {
  std::uint64_t registers = 0;
  std::uint64_t static_shared_bytes = 0;
  std::uint64_t local_bytes = 0;
  std::optional<std::uint64_t> spill_bytes;
};

// A GPU's state at one moment. What the GPU does not report is left out.
struct Telemetry {
  std::optional<unsigned> sm_clock_mhz;
  std::optional<unsigned> memory_clock_mhz;
  std::optional<unsigned> temperature_c;
  std::optional<double> power_w;
  std::optional<std::uint64_t> ecc_corrected;  // since the driver loaded
  std::optional<std::uint64_t> ecc_uncorrected;
  std::vector<std::string> throttle_reasons;
};

// A GPU's state over a series of launches.
struct TelemetrySummary {
  Telemetry last;  // with every reason for throttling that was seen
  bool throttled = false;
  std::optional<std::uint64_t> new_ecc_corrected;
  std::optional<std::uint64_t> new_ecc_uncorrected;
};

// A stretch of a soak.
struct SoakWindow {
  double seconds = 0;  // at its end
  std::uint64_t launches = 0;
  double kernel_ms = 0;  // the mean
  Telemetry state;
};

// The element that ended a soak.
struct SoakDifference {
  std::uint64_t launch = 0;
  std::string buffer;
  std::uint64_t index = 0;
  std::uint64_t got_bits = 0;
  std::uint64_t want_bits = 0;
};

struct SoakSummary {
  double seconds = 0;
  std::uint64_t launches = 0;
  double busy = 0;  // the share of the time that was spent in the kernel
  std::uint64_t within_tolerance = 0;
  std::optional<SoakDifference> difference;
  std::vector<SoakWindow> series;
};

struct Measurements {
  std::optional<TimingSummary> kernel_ms;
  Rates rates;
  std::string cache;  // "cold" or "warm", under `timing`
  std::optional<KernelResources> resources;
  std::optional<SoakSummary> soak;
  std::optional<TelemetrySummary> telemetry;
  std::vector<std::pair<std::string, double>> metrics;   // that a process printed
  std::vector<std::pair<std::string, double>> stage_ms;  // the last is "total"
};

}  // namespace gridrun
