#include "execute/warnings.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace gridrun {
namespace {

// What in this process's environment makes NVIDIA's driver slow each launch. Null if nothing does.
const char* cause_of_slow_launches() {
  if (std::getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR")) return "ncu, which replays each kernel";
  const char* const blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
  const bool blocks = blocking != nullptr && std::strtol(blocking, nullptr, 10) != 0;
  return blocks ? "CUDA_LAUNCH_BLOCKING, which waits after each launch" : nullptr;
}

}  // namespace

std::vector<std::string> warnings_on_checks(const Case& spec, const TestData& data,
                                            const Readback& seen) {
  std::vector<std::string> warnings;
  for (const OutputCheck& check : spec.checks) {
    const Criterion& criterion = data.criteria[check.buffer];
    const Mismatches& found = seen.buffers[check.buffer].mismatches;
    const Buffer& output = spec.buffers[check.buffer];
    if (spec.options.verify == VerifyMode::off) break;
    if (output.count() == 0) {
      warnings.push_back(fmt::format("'{}' is empty, so nothing was compared", output.name));
    } else if (!criterion.has_values() || !criterion.pinned_digest.empty()) {
      continue;
    } else if (!found.any_finite) {
      warnings.push_back(
          fmt::format("nothing finite was compared: every wanted value of '{}' is infinite or NaN",
                      output.name));
    } else if (found.blind > found.nonzero / 4) {
      warnings.push_back(fmt::format(
          "the check of '{}' is blind for {:.0f}% of its nonzero values: 0 would pass there too, "
          "as the {} is wider than they are",
          output.name,
          100.0 * static_cast<double>(found.blind) / static_cast<double>(found.nonzero),
          name_of(criterion.expected.rule)));
    }
  }
  return warnings;
}

std::optional<std::string> warning_on_speed(const Measurements& measured,
                                            const DeviceInfo& device) {
  const char* const cause = cause_of_slow_launches();
  if (cause != nullptr && measured.kernel_ms && !device.driver.empty()) {
    return fmt::format("the times are not the kernel's own: they were taken under {}", cause);
  }
  const double rate = measured.rates.gb_per_s.value_or(0);
  if (measured.cache != "cold" || device.memory_gb_per_s == 0 || rate <= device.memory_gb_per_s) {
    return std::nullopt;
  }
  return fmt::format(
      "{:.0f} GB/s from a cold cache is more than this GPU's memory can give, {:.0f} GB/s: the "
      "kernel does not move all of its buffers",
      rate, device.memory_gb_per_s);
}

}  // namespace gridrun
