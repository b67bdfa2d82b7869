// What the results of gridrun's own operations say about a GPU. A user's code says nothing of it.
#pragma once

#include <span>

#include "case/result.hpp"
#include "health/health.hpp"

namespace gridrun {

// The little that a verdict needs of one result, since a fleet has very many.
struct HardwareResult {
  enum class Load : std::uint8_t { other, memory, link, tensor };

  std::size_t index = 0;  // of its case
  std::string id;
  std::optional<Cause> cause;
  bool is_unchecked = false;
  Load load = Load::other;
  double rate = 0;  // 0 unless it was timed well enough to compare
  const char* unit = "GB/s";
};

// Nothing for a result that has no bearing.
std::optional<HardwareResult> hardware_result(const CaseResult& result);

struct GpuWork {
  DeviceInfo info;  // as its worker announced it
  std::vector<HardwareResult> results;
};

// Failures, and rates against the GPU's own limits and against others of its model in `node`.
void judge_work(const GpuWork& work, std::span<const GpuWork> node,
                std::optional<double> link_gb_per_s, GpuHealth& health);

}  // namespace gridrun
