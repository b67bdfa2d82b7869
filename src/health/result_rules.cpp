#include "health/result_rules.hpp"

#include <fmt/format.h>

namespace gridrun {
namespace {

using Load = HardwareResult::Load;

// Of what the GPU's memory or link could carry at best. GPUs may share a link's switch.
constexpr double least_memory_share = 0.5;
constexpr double least_link_share = 0.2;
constexpr double least_share_of_others = 0.7;

std::optional<Cause> cause_of_failure(const CaseResult& result, Reason reason) {
  const std::string& message = result.message();
  const std::string text =
      fmt::format("{}: {}", result.name.id, message.substr(0, message.find('\n')));
  switch (reason) {
    case Reason::mismatch:
      // A pinned digest or a tolerance of the job's own may itself be wrong.
      if (result.rule() == Rule::tolerance ||
          (result.verify && result.verify->mismatches == 0 && result.verify->exact_tests == 0)) {
        return std::nullopt;
      }
      [[fallthrough]];
    case Reason::unstable:
    case Reason::unwritten:
    case Reason::out_of_bounds:
    case Reason::input_modified:
      return Cause{HealthVerdict::failed, "wrong_result", text, action::reset};
    case Reason::fault:
    case Reason::timeout:
      return Cause{HealthVerdict::failed, std::string(name_of(reason)), text, action::reset};
    case Reason::memory: return Cause{HealthVerdict::unknown, "not_checked", text, action::idle};
    default: return std::nullopt;
  }
}

Load load_of(const CaseResult& result, const CaseSummary& summary, double milliseconds) {
  const auto tested = [&](HardwareTest::Kind kind) {
    return std::ranges::count(result.evidence, name_of(kind), &Evidence::output) > 0;
  };
  using enum HardwareTest::Kind;
  const bool is_large = result.measured.rates.gb_per_s.value_or(0) * milliseconds >= 250;  // MB
  if (tested(memory) || tested(within)) return is_large ? Load::memory : Load::other;
  if (tested(to_device) || tested(to_host)) return is_large ? Load::link : Load::other;
  const auto fills_tiles = [](const ArrayRecord& matrix) {
    return std::ranges::all_of(matrix.shape,
                               [](std::uint64_t size) { return size > 0 && size % 4096 == 0; });
  };
  return summary.origin == Origin::tuned && summary.op == "matmul" &&
                 (summary.dtype == "bf16" || summary.dtype == "f16") &&
                 std::ranges::all_of(result.inputs, fills_tiles)
             ? Load::tensor
             : Load::other;
}

// For 16-bit products. Each is a third or less of what the generation's slowest card can do.
std::optional<double> least_tflop_per_s(const DeviceInfo& gpu) {
  if (gpu.architecture < 80 || gpu.clock_mhz == 0) return std::nullopt;
  int flops_per_clock = 100;
  if (gpu.architecture == 80) flops_per_clock = 400;
  if (gpu.architecture == 90) flops_per_clock = 1365;
  return 1e-6 * flops_per_clock * gpu.multiprocessors * gpu.clock_mhz;
}

std::optional<double> least_rate(Load load, const DeviceInfo& gpu, std::optional<double> link) {
  if (load == Load::tensor) return least_tflop_per_s(gpu);
  if (load == Load::link) return link ? std::optional(least_link_share * *link) : std::nullopt;
  return gpu.memory_gb_per_s > 0 ? std::optional(least_memory_share * gpu.memory_gb_per_s)
                                 : std::nullopt;
}

// The upper median, so that of two GPUs the slower is held to the faster.
double usual_rate(const GpuWork& work, std::size_t index, std::span<const GpuWork> node) {
  std::vector<double> rates;
  for (const GpuWork& other : node) {
    if (other.info.identity.name != work.info.identity.name) continue;
    const auto same = std::ranges::lower_bound(other.results, index, {}, &HardwareResult::index);
    if (same != other.results.end() && same->index == index && same->rate > 0) {
      rates.push_back(same->rate);
    }
  }
  std::ranges::sort(rates);
  return rates.empty() ? 0 : rates[rates.size() / 2];
}

Cause cause_of_slowness(const HardwareResult& result, double other, std::string_view which) {
  const std::string text = fmt::format("{}: {:.4g} {}, and {} {:.4g}", result.id, result.rate,
                                       result.unit, which, other);
  if (result.load == Load::link) return {HealthVerdict::warning, "slow_link", text, action::reseat};
  return {HealthVerdict::failed, "slow", text, action::idle};
}

}  // namespace

std::optional<HardwareResult> hardware_result(const CaseResult& result) {
  if (!result.summary || result.summary->origin == Origin::user) return std::nullopt;
  HardwareResult kept{result.key.index, result.name.id};
  if (result.failure) {
    kept.cause = cause_of_failure(result, result.failure->reason);
    return kept;
  }
  kept.is_unchecked = result.status() == Status::unverified;
  // Under this, the launch's own overhead and noise count for too much.
  constexpr double least_milliseconds = 0.1;
  const std::optional<TimingSummary>& time = result.measured.kernel_ms;
  if (!time || time->samples < 3 || time->median < least_milliseconds) {
    return kept.is_unchecked ? std::optional(kept) : std::nullopt;
  }
  const Rates& rates = result.measured.rates;
  kept.load = load_of(result, *result.summary, time->median);
  // Copies over links compete with each other, so they are not held to the other GPUs'.
  if (result.summary->op == "copy" && kept.load == Load::other) return std::nullopt;
  kept.rate = rates.tflop_per_s.value_or(rates.gb_per_s.value_or(0));
  if (rates.tflop_per_s) kept.unit = "TFLOP/s";
  return kept;
}

void judge_work(const GpuWork& work, std::span<const GpuWork> node,
                std::optional<double> link_gb_per_s, GpuHealth& health) {
  for (const HardwareResult& result : work.results) {
    if (result.cause) health.causes.push_back(*result.cause);
    if (result.is_unchecked) health.not_checked.push_back(result.id);
    if (result.rate == 0) continue;
    const auto too_slow = [&](double other, std::string_view which) {
      health.causes.push_back(cause_of_slowness(result, other, which));
    };
    if (result.load != Load::other) {
      const std::optional<double> least = least_rate(result.load, work.info, link_gb_per_s);
      if (!least) health.not_checked.push_back("the rate of " + result.id);
      if (least && result.rate < *least) too_slow(*least, "a sound GPU gives at least");
    }
    const double usual = result.load == Load::link ? 0 : usual_rate(work, result.index, node);
    if (result.rate < least_share_of_others * usual) too_slow(usual, "the node's others give");
  }
}

}  // namespace gridrun
