// A verdict on a node and on each of its GPUs, with its causes and what to do about them.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace gridrun {

// From the best news to the worst.
enum class HealthVerdict : std::uint8_t { healthy, warning, unknown, failed };

constexpr std::string_view name_of(HealthVerdict verdict) {
  return words("healthy", "warning", "unknown", "failed").at(static_cast<std::size_t>(verdict));
}

struct Cause {
  HealthVerdict verdict = HealthVerdict::failed;
  std::string code;
  std::string message;
  std::string action;
};

inline HealthVerdict worst_of(const std::vector<Cause>& causes) {
  return causes.empty() ? HealthVerdict::healthy
                        : std::ranges::max_element(causes, {}, &Cause::verdict)->verdict;
}

struct GpuHealth {
  std::optional<unsigned> index;  // as nvidia-smi counts
  std::string uuid;
  std::string name;
  std::vector<Cause> causes;  // the weightiest first
  std::vector<std::string> not_checked;

  [[nodiscard]] HealthVerdict verdict() const { return worst_of(causes); }
};

struct NodeHealth {
  std::string node;
  std::vector<Cause> causes;  // of the node as a whole
  std::vector<GpuHealth> gpus;

  [[nodiscard]] HealthVerdict verdict() const {
    HealthVerdict worst = worst_of(causes);
    for (const GpuHealth& gpu : gpus) worst = std::max(worst, gpu.verdict());
    return worst;
  }
};

inline HealthVerdict worst_of(const std::vector<NodeHealth>& nodes) {
  HealthVerdict worst = HealthVerdict::healthy;
  for (const NodeHealth& node : nodes) worst = std::max(worst, node.verdict());
  return worst;
}

// What an administrator can do.
namespace action {
constexpr const char* reset = "drain the node and reset the GPU; replace it if this comes back";
constexpr const char* reboot = "drain and reboot the node";
constexpr const char* replace = "drain the node and replace the GPU";
constexpr const char* cooling = "check the cooling";
constexpr const char* power = "check the power supply and its cables";
constexpr const char* reseat = "reseat the card, and check its riser and bridges";
constexpr const char* idle =
    "check that nothing else uses the GPU, then its clocks and power limit";
constexpr const char* watch = "none now; watch whether it grows";
constexpr const char* again = "run the check again, and read its run.log";
}  // namespace action

}  // namespace gridrun
