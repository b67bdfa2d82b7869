#pragma once

#include <span>

#include "report/observation.hpp"

namespace gridrun {

// For a GPU against others of its model, where no --slower gives a limit.
constexpr double default_slower_limit = 0.05;

// "5%" as 0.05. Throws BadInput.
double parse_slower_limit(std::string_view text);

// Why the speeds of two results cannot be compared; nothing if they can.
std::string_view speed_obstacle(const Observation& before, const Observation& now);

enum class Pace : std::uint8_t { same, faster, slower, inconclusive };

// The medians must differ by more than `limit`, and the middle halves of the samples lie apart.
Pace judge_pace(const KernelTime& before, const KernelTime& now, double limit);
// "+10.2%: 1.102 ms against 1.000 ms"
std::string describe_pace(const KernelTime& before, const KernelTime& now);

struct SlowGpu {
  const Observation* slow;
  const Observation* typical;  // the median of the others
  std::size_t others;
};

// The results that are slower than the same case on other GPUs of their model, in plan order.
std::vector<SlowGpu> find_slow_gpus(std::span<const Observation> run, double limit);
std::string describe_slow_gpu(const SlowGpu& gpu);

// For each piece of work that a job timed with several launch shapes on one GPU model:
// {"job", "device", "case", "launch", "median_ms", "tried", "ties": [{"case", "launch", ...}]}
Json find_fastest_launches(std::span<const Observation> run);

}  // namespace gridrun
