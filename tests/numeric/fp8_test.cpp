#include "numeric/fp8.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace gridrun::test {
namespace {

// Every finite value follows the formula, and each rounds back from the whole interval around it.
template <class T>
void expect_fp8_codec(T (*encode)(float), int fraction_bits, int bias, int largest) {
  const auto value_of = [=](int bits) {
    const int field = bits >> fraction_bits;
    const int significand = (bits % (1 << fraction_bits)) + (field > 0 ? 1 << fraction_bits : 0);
    return std::ldexp(static_cast<float>(significand), std::max(field, 1) - bias - fraction_bits);
  };
  for (int bits = 0; bits <= largest; ++bits) {
    SCOPED_TRACE(bits);
    const float value = value_of(bits);
    EXPECT_EQ(to_float(T{static_cast<std::uint8_t>(bits)}), value);
    EXPECT_EQ(to_float(T{static_cast<std::uint8_t>(bits | 0x80)}), -value);
    EXPECT_EQ(encode(value).bits, bits);
    EXPECT_EQ(encode(-value).bits, bits | 0x80);
    const float tie = (value + value_of(bits + 1)) / 2;
    EXPECT_EQ(encode(std::nextafter(tie, 0.0F)).bits, bits);
    EXPECT_EQ(encode(tie).bits, bits + (bits % 2));
    EXPECT_EQ(encode(std::nextafter(tie, HUGE_VALF)).bits, bits + 1);
  }
}

TEST(Fp8, RoundsToNearestEven) {
  expect_fp8_codec(to_f8e4m3, 3, 7, 0x7e);
  expect_fp8_codec(to_f8e5m2, 2, 15, 0x7b);
  EXPECT_EQ(to_float(F8E4M3{0x7e}), 448);
  EXPECT_EQ(to_float(F8E5M2{0x7b}), 57344);
}

TEST(Fp8, OverflowIsNanOrInfinity) {
  for (const float large : {1e5F, std::numeric_limits<float>::max(), HUGE_VALF}) {
    EXPECT_EQ(to_f8e4m3(large).bits, 0x7f);
    EXPECT_EQ(to_f8e4m3(-large).bits, 0x7f);
    EXPECT_EQ(to_float(to_f8e5m2(large)), HUGE_VALF);
    EXPECT_EQ(to_float(to_f8e5m2(-large)), -HUGE_VALF);
  }
}

TEST(Fp8, EveryNanBecomesThePositiveQuietOne) {
  EXPECT_EQ(to_f8e4m3(-NAN).bits, 0x7f);
  EXPECT_EQ(to_f8e5m2(-NAN).bits, 0x7e);
  EXPECT_TRUE(std::isnan(to_float(F8E4M3{0xff})));
  for (const std::uint8_t bits : {0x7d, 0x7e, 0xff})
    EXPECT_TRUE(std::isnan(to_float(F8E5M2{bits})));
}

}  // namespace
}  // namespace gridrun::test
