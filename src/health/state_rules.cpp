#include "health/state_rules.hpp"

#include <fmt/format.h>

namespace gridrun {
namespace {

struct CauseList {
  std::vector<Cause> all;

  void fail_if(bool condition, const char* code, std::string message, const char* remedy) {
    if (condition) all.push_back({HealthVerdict::failed, code, std::move(message), remedy});
  }
  void warn_if(bool condition, const char* code, std::string message, const char* remedy) {
    if (condition) all.push_back({HealthVerdict::warning, code, std::move(message), remedy});
  }
};

std::uint64_t rise(const GpuState& before, const GpuState& after, Reading reading) {
  const std::optional<std::uint64_t> earlier = before.find(reading);
  return earlier ? std::max(after.or_zero(reading), *earlier) - *earlier : 0;
}

// Null for the others, most of which come from a faulty kernel or a process that was killed.
const char* action_for_xid(std::uint64_t xid) {
  // Not 109, a context switch that timed out, which a kernel that never ends can cause.
  constexpr auto need_reset = std::to_array<unsigned>(
      {46, 48, 62, 64, 74, 95, 110, 119, 120, 136, 140, 143, 155, 156, 158});
  if (xid == 79) return action::reboot;
  return std::ranges::count(need_reset, xid) > 0 ? action::reset : nullptr;
}

// NVML's bits for why the clocks are down. The power cap is none of these: it is normal under load.
constexpr std::uint64_t hardware_slowdown = 0x8;
constexpr std::uint64_t thermal_slowdown = 0x20;
constexpr std::uint64_t hardware_thermal_slowdown = 0x40;
constexpr std::uint64_t power_brake = 0x80;

void add_slowdowns(std::uint64_t events, CauseList& causes) {
  causes.fail_if((events & hardware_thermal_slowdown) != 0, "overheated",
                 "the hardware halved its clocks against heat", action::cooling);
  causes.fail_if((events & power_brake) != 0, "power_brake",
                 "the power supply's brake halved its clocks", action::power);
  causes.warn_if((events & (thermal_slowdown | hardware_thermal_slowdown)) == thermal_slowdown,
                 "hot", "the driver lowered its clocks against heat", action::cooling);
  // A change of clocks sets this bit for a moment too.
  causes.warn_if(
      (events & (hardware_slowdown | hardware_thermal_slowdown | power_brake)) == hardware_slowdown,
      "slowdown", "the hardware lowered its clocks", action::power);
}

void add_memory_faults(const GpuState& state, CauseList& causes) {
  using enum Reading;
  const std::uint64_t errors = state.or_zero(ecc_uncorrected);
  const std::uint64_t rows = state.or_zero(uncorrectable_rows);
  const std::uint64_t pages = state.or_zero(retired_pages);
  causes.fail_if(state.or_zero(remap_failed) != 0, "remap_failed",
                 "a bad row of memory could not be replaced", action::replace);
  causes.fail_if(rows >= 512, "worn_memory", counted(rows, "row") + " of memory replaced",
                 action::replace);
  causes.fail_if(pages >= 63, "worn_memory", counted(pages, "page") + " of memory retired",
                 action::replace);
  causes.fail_if(errors > 0, "ecc",
                 counted(errors, "uncorrected ECC error") + " since the driver was loaded",
                 action::reset);
  causes.fail_if(state.or_zero(remap_pending) + state.or_zero(retirement_pending) != 0,
                 "repair_pending", "bad memory stays in use until the next reset", action::reset);
  // Without persistence mode the driver unloads between jobs, and forgets its own count.
  const bool was_repaired = rows + pages > 0;
  const std::uint64_t ever = state.or_zero(ecc_uncorrected_ever);
  causes.warn_if(ever > 0 && errors == 0 && !was_repaired, "earlier_ecc",
                 counted(ever, "uncorrected ECC error") + " in its life, and no memory replaced",
                 action::watch);
}

}  // namespace

std::vector<Cause> causes_of_damage(const GpuState& before, const GpuState& after) {
  CauseList causes;
  causes.fail_if(after.is_lost, "lost", "it no longer answers the driver", action::reboot);
  for (const std::uint64_t xid : after.xids) {
    const char* const remedy = action_for_xid(xid);
    causes.fail_if(remedy != nullptr, "xid", fmt::format("the driver reported Xid {}", xid),
                   remedy);
  }
  const std::uint64_t errors = rise(before, after, Reading::ecc_uncorrected);
  causes.fail_if(errors > 0, "ecc", counted(errors, "new uncorrected ECC error"), action::reset);
  return causes.all;
}

std::vector<Cause> causes_in_state(const GpuState& state) {
  using enum Reading;
  CauseList causes{causes_of_damage(state, state)};
  const std::uint64_t recovery = state.or_zero(recovery_action);
  const bool needs_reboot = recovery == 2 || recovery == 7;
  causes.fail_if(recovery != 0, "recovery_needed",
                 fmt::format("the driver asks for a {}", needs_reboot ? "reboot" : "reset"),
                 needs_reboot ? action::reboot : action::reset);
  add_memory_faults(state, causes);
  causes.fail_if(state.or_zero(inforom_corrupt) != 0, "inforom", "its InfoROM is corrupt",
                 "drain the node and have the vendor flash the GPU");
  causes.fail_if(state.or_zero(fabric_broken) != 0, "fabric", "it has not joined the NVLink fabric",
                 "drain the node and restart nvidia-fabricmanager");
  add_slowdowns(state.or_zero(clock_events), causes);
  // These two may be how the machine was built.
  const std::uint64_t up = state.or_zero(nvlinks_up);
  const std::uint64_t down = state.or_zero(nvlinks_down);
  causes.warn_if(up > 0 && down > 0, "nvlink_down",
                 fmt::format("{} of {} NVLinks down", down, up + down), action::reseat);
  const std::uint64_t width = state.or_zero(pcie_width);
  causes.warn_if(width > 0 && width < state.or_zero(pcie_max_width), "narrow_link",
                 fmt::format("PCIe runs at x{} of x{}", width, state.or_zero(pcie_max_width)),
                 action::reseat);
  return causes.all;
}

std::vector<Cause> causes_under_load(const GpuState& before, const GpuState& after,
                                     double seconds) {
  using enum Reading;
  CauseList causes;
  const auto bit_if_longer = [&](Reading time, std::uint64_t bit) {
    return rise(before, after, time) > 0 ? bit : 0;
  };
  add_slowdowns(bit_if_longer(thermal_ns, thermal_slowdown) |
                    bit_if_longer(hardware_thermal_ns, hardware_thermal_slowdown) |
                    bit_if_longer(power_brake_ns, power_brake),
                causes);
  causes.fail_if(!after.is_lost && after.or_zero(nvlinks_up) < before.or_zero(nvlinks_up), "nvlink",
                 "an NVLink went down", action::reset);
  const std::uint64_t link_errors = rise(before, after, nvlink_errors);
  causes.fail_if(link_errors > 0, "nvlink", counted(link_errors, "new NVLink error"),
                 action::reset);
  const std::uint64_t replays = rise(before, after, pcie_replays);
  const double allowed =
      (after.or_zero(pcie_max_generation) >= 5 ? 31 : 16) * std::max(1.0, seconds / 60);
  causes.warn_if(static_cast<double>(replays) > allowed, "pcie_replays",
                 fmt::format("{} in {:.0f} s", counted(replays, "PCIe replay"), seconds),
                 action::reseat);
  const std::uint64_t corrected = rise(before, after, ecc_corrected);
  causes.warn_if(corrected > 0, "corrected_ecc", counted(corrected, "new corrected ECC error"),
                 action::watch);
  return causes.all;
}

std::vector<std::string> topics_not_read(const GpuState& state) {
  using enum Reading;
  std::vector<std::string> topics;
  const auto add = [&](const char* topic, std::initializer_list<Reading> any_of) {
    const auto is_read = [&](Reading reading) { return state.readings.contains(reading); };
    if (std::ranges::none_of(any_of, is_read)) topics.emplace_back(topic);
  };
  add("recovery action", {recovery_action});
  add("ECC", {ecc_uncorrected});
  add("memory repairs", {remap_failed, retired_pages});
  add("Xids", {xids_watched});
  add("slowdowns", {clock_events});
  add("PCIe", {pcie_width});
  add("NVLink", {nvlinks_up});
  add("fabric", {fabric_broken});
  add("InfoROM", {inforom_corrupt});
  return topics;
}

std::optional<double> link_gb_per_s(const GpuState& state) {
  constexpr std::array lane_gb_per_s = {0.25, 0.5, 0.985, 1.969, 3.938, 7.563};
  const std::uint64_t generation = state.or_zero(Reading::pcie_max_generation);
  const std::uint64_t lanes = state.or_zero(Reading::pcie_max_width);
  if (generation == 0 || lanes == 0) return std::nullopt;
  return static_cast<double>(lanes) *
         lane_gb_per_s.at(std::min(generation, lane_gb_per_s.size()) - 1);
}

}  // namespace gridrun
