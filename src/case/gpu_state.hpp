// What the driver says about the condition of a node's GPUs. src/health draws the conclusions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace gridrun {

enum class Reading : std::uint8_t {
  recovery_action,  // NVML's number; 0 is none
  ecc_corrected,    // since the driver was loaded
  ecc_uncorrected,
  ecc_uncorrected_ever,
  uncorrectable_rows,
  remap_pending,
  remap_failed,
  retired_pages,
  retirement_pending,
  clock_events,  // NVML's bits; after a run, all that were seen
  thermal_ns,    // time spent slowed down
  hardware_thermal_ns,
  power_brake_ns,
  pcie_width,  // after a run, the most that was seen, since an idle link saves power
  pcie_generation,
  pcie_max_width,
  pcie_max_generation,
  pcie_replays,
  nvlinks_up,
  nvlinks_down,
  nvlink_errors,
  fabric_broken,
  inforom_corrupt,
  xids_watched,
};
// As records spell them.
constexpr auto reading_names = words(
    "recovery_action", "ecc_corrected", "ecc_uncorrected", "ecc_uncorrected_ever",
    "uncorrectable_rows", "remap_pending", "remap_failed", "retired_pages", "retirement_pending",
    "clock_events", "thermal_ns", "hardware_thermal_ns", "power_brake_ns", "pcie_width",
    "pcie_generation", "pcie_max_width", "pcie_max_generation", "pcie_replays", "nvlinks_up",
    "nvlinks_down", "nvlink_errors", "fabric_broken", "inforom_corrupt", "xids_watched");

struct GpuState {
  unsigned index = 0;  // as nvidia-smi counts
  std::string uuid;    // empty for one that was lost before it could be asked
  std::string name;
  bool is_lost = false;
  std::map<Reading, std::uint64_t> readings;  // without those that it does not report
  std::vector<std::uint64_t> xids;            // the driver's error numbers, each once

  [[nodiscard]] std::optional<std::uint64_t> find(Reading reading) const {
    const auto found = readings.find(reading);
    return found == readings.end() ? std::nullopt : std::optional(found->second);
  }
  [[nodiscard]] std::uint64_t or_zero(Reading reading) const { return find(reading).value_or(0); }
};

struct NodeState {
  enum class Driver : std::uint8_t { answered, unreadable, broken, silent };
  Driver driver = Driver::answered;
  std::string problem;
  std::vector<GpuState> gpus;
};

// A node before and after one attempt at a run. A passive check has no `after`.
struct NodeWatch {
  NodeState before;
  std::optional<NodeState> after;
  double seconds = 0;
  bool hides_gpus = false;  // CUDA_VISIBLE_DEVICES is set, so some may not be the run's
};

// A job file's `node`.
struct NodeNeeds {
  std::optional<std::uint64_t> gpus;
  std::string model;  // a glob
};

}  // namespace gridrun
