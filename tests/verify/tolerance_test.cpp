#include "verify/tolerance.hpp"

#include <gtest/gtest.h>

#include <cfloat>
#include <functional>
#include <random>

namespace gridrun::test {
namespace {

HostArray array_of(std::size_t count, const std::function<double(std::size_t, double)>& value) {
  HostArray array(Dtype::f32, {count});
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the same data on every run
  std::normal_distribution<double> normal;
  const std::span<float> elements = elements_of<float>(array.bytes());
  for (std::size_t i = 0; i < count; ++i)
    elements[i] = static_cast<float>(value(i, normal(random)));
  return array;
}

double atol_of(const HostArray& wanted, Sentinels sentinels = Sentinels::left_out) {
  return default_tolerance(wanted, sentinels).atol / info_of(Dtype::f32).rtol;
}

TEST(DefaultTolerance, IsNotRaisedBySentinelsHoweverManyTheyAre) {
  for (const std::size_t period : {2, 50, 4000}) {
    for (const bool most : {false, true}) {
      for (const double sentinel : {-1e9, -1e4, 1e30, double{FLT_MAX}}) {
        const HostArray wanted = array_of(64000, [&](std::size_t i, double x) {
          return (i % period == 0) != most ? sentinel + x : x;
        });
        EXPECT_NEAR(atol_of(wanted), 1, 0.5) << sentinel << " each " << period;
        EXPECT_GT(atol_of(wanted, Sentinels::counted), 100);
      }
    }
  }
}

TEST(DefaultTolerance, LeavesOutSeveralGroupsOfSentinels) {
  const HostArray wanted = array_of(3000, [](std::size_t i, double x) {
    return std::array{x, -1e9, double{-FLT_MAX}}.at(i % 3);
  });
  EXPECT_NEAR(atol_of(wanted), 1, 0.1);
}

TEST(DefaultTolerance, StaysAsReleasedOnOtherData) {
  const std::vector<std::function<double(std::size_t, double)>> kinds = {
      [](std::size_t, double x) { return x; },
      [](std::size_t, double x) { return 1e6 * x; },
      [](std::size_t, double x) { return std::exp(8 * x); },               // no gap
      [](std::size_t i, double x) { return i % 64 == 0 ? 1 : 1e-9 * x; },  // a steep softmax
      [](std::size_t i, double x) { return i == 5 ? 32768 : 1e-3 * x; },   // a spectrum's peak
      [](std::size_t i, double x) { return i == 0 ? x : 1e6 + x; },        // one small value
      [](std::size_t, double) { return 0.0; }};
  for (const auto& kind : kinds) {
    const HostArray wanted = array_of(4096, kind);
    EXPECT_EQ(atol_of(wanted), atol_of(wanted, Sentinels::counted));
  }
}

TEST(Tolerance, CountsUnitsInTheLastPlaceOfTheDtype) {
  EXPECT_EQ(unit_in_last_place(Dtype::f32, -1.5), 0x1p-23);
  EXPECT_EQ(unit_in_last_place(Dtype::bf16, 2), 0x1p-6);
  EXPECT_EQ(unit_in_last_place(Dtype::f16, 0), 0x1p-24);
  EXPECT_EQ(unit_in_last_place(Dtype::f16, 65504), 32);
  EXPECT_EQ(unit_in_last_place(Dtype::i32, 1e9), 1);
}

}  // namespace
}  // namespace gridrun::test
