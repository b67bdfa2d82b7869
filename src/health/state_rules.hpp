// What the driver's readings say about one GPU.
#pragma once

#include "case/gpu_state.hpp"
#include "health/health.hpp"

namespace gridrun {

// Faults that arose between two readings, and that no kernel can cause.
std::vector<Cause> causes_of_damage(const GpuState& before, const GpuState& after);

// Faults that one reading shows, however old they are.
std::vector<Cause> causes_in_state(const GpuState& state);

// Slowdowns and link errors between two readings that were `seconds` apart.
std::vector<Cause> causes_under_load(const GpuState& before, const GpuState& after, double seconds);

// The topics of which the GPU reported nothing.
std::vector<std::string> topics_not_read(const GpuState& state);

// What its PCIe link can carry in one direction.
std::optional<double> link_gb_per_s(const GpuState& state);

}  // namespace gridrun
