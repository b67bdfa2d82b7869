// Compares kernel times: between runs, between GPUs and between launch shapes.
#pragma once

#include <span>

#include "report/compared_result.hpp"

namespace gridrun {

// For a GPU against others of its model, where no --slower gives a limit.
constexpr double default_slower_limit = 0.05;

// "5%" as 0.05. Throws BadInput.
double parse_slower_limit(std::string_view text);

// Why the speeds of two results cannot be compared; nothing if they can.
std::string_view speed_obstacle(const ComparedResult& before, const ComparedResult& now);

enum class SpeedChange : std::uint8_t { same, faster, slower, inconclusive };

// The medians must differ by more than `limit`, and the middle halves of the samples lie apart.
SpeedChange speed_change(const TimingSummary& before, const TimingSummary& now, double limit);
// "+10.2%: 1.102 ms against 1.000 ms"
std::string format_speed_change(const ComparedResult& before, const ComparedResult& now);

struct SlowGpu {
  const ComparedResult* slow;
  const ComparedResult* typical;  // the median of the others
  std::size_t others;
};

// The results that are slower than the same case on other GPUs of their model, in plan order.
std::vector<SlowGpu> find_slow_gpus(std::span<const ComparedResult> run, double limit);
std::string format_slow_gpu(const SlowGpu& gpu);

// For each piece of work that a job timed with several launch shapes on one GPU model:
// {"job", "device", "case", "launch", "median_ms", "tried", "ties": [{"case", "launch", ...}]}
Json find_fastest_launches(std::span<const ComparedResult> run);

}  // namespace gridrun
