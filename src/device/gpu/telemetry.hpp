// Reads a GPU's clocks, heat and error counts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "case/measurements.hpp"

namespace gridrun {

// Reads, and never sets, through NVML. Nothing if NVML is missing or does not know the GPU.
std::optional<Telemetry> read_telemetry(const std::string& uuid);

}  // namespace gridrun
