#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gridrun {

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

// Reads, and never sets, through NVML. Nothing if NVML is missing or does not know the GPU.
std::optional<Telemetry> read_telemetry(const std::string& uuid);

}  // namespace gridrun
