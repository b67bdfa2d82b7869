#include "execute/timing.hpp"

#include "record/measurement_json.hpp"
#include "support/cases.hpp"

namespace gridrun::test {
namespace {

class TimedCase : public OnEachDevice {};
GRIDRUN_ON_EACH_DEVICE(TimedCase);

TEST(TimingSummary, OneOutlierMovesNeitherMedianNorSpread) {
  const TimingSummary summary = summarise({4, 1000, 1, 3, 2});
  EXPECT_EQ(
      Json(summary),
      Json(
          {{"median", 3}, {"min", 1}, {"samples", 5}, {"q1", 2}, {"q3", 4}, {"spread", 0.666667}}));
  EXPECT_EQ(summarise({1, 2}).median, 1.5);
}

TEST_P(TimedCase, TakesTheSamplesAskedFor) {
  EXPECT_EQ(run("{op: add, shape: 1000}")["kernel_ms"]["samples"], 1);
  const Json timed = run("{op: add, shape: 1000, timing: {samples: 7}}");
  EXPECT_EQ(timed["kernel_ms"]["samples"], 7);
  EXPECT_EQ(timed["cache"], "cold");
  const double expected_rate = 12000 / timed["kernel_ms"]["median"].get<double>() / 1e6;
  EXPECT_NEAR(timed["rates"]["gb_per_s"], expected_rate, expected_rate / 100);
  EXPECT_TRUE(GetParam() || timed["telemetry"].is_null());
}

}  // namespace
}  // namespace gridrun::test
