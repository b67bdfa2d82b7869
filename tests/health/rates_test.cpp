#include <gtest/gtest.h>

#include "health/result_rules.hpp"

namespace gridrun::test {
namespace {

// The codes that an H100 on PCIe 5 x16 gets for one timed result.
std::string codes_for(const std::string& op, const std::string& tested, double rate,
                      Origin origin = Origin::tuned) {
  CaseResult result{.summary = CaseSummary{.op = op, .dtype = "bf16", .origin = origin},
                    .ran = true};
  result.evidence = {{.output = tested}};
  if (op == "matmul") result.inputs = {{.shape = {4096, 4096}}, {.shape = {4096, 4096}}};
  result.measured.kernel_ms = {.median = 100, .samples = 8};
  (op == "matmul" ? result.measured.rates.tflop_per_s : result.measured.rates.gb_per_s) = rate;
  GpuWork work{
      {.architecture = 90, .multiprocessors = 132, .clock_mhz = 1980, .memory_gb_per_s = 3352}};
  if (const auto kept = hardware_result(result)) work.results.push_back(*kept);
  GpuHealth health;
  judge_work(work, {&work, 1}, 63, health);
  std::string codes;
  for (const Cause& cause : health.causes) codes += cause.code;
  return codes;
}

TEST(HealthRates, AGpuAtHalfItsRateIsSlowWithNoBaseline) {
  EXPECT_EQ(codes_for("memory_test", "memory", 3000), "");
  EXPECT_EQ(codes_for("memory_test", "memory", 1500), "slow");
  EXPECT_EQ(codes_for("copy", "within", 1500), "slow");
  EXPECT_EQ(codes_for("matmul", "c", 650), "");
  EXPECT_EQ(codes_for("matmul", "c", 325), "slow");
  EXPECT_EQ(codes_for("copy", "to_host", 25), "");
  EXPECT_EQ(codes_for("copy", "to_host", 6), "slow_link");
}

TEST(HealthRates, OnlyTheTunedKernelIsExpectedToBeFast) {
  EXPECT_EQ(codes_for("matmul", "c", 2, Origin::plain), "");
  EXPECT_EQ(codes_for("matmul", "c", 2, Origin::user), "");
}

}  // namespace
}  // namespace gridrun::test
