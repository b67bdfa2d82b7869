#include "numeric/element.hpp"

#include <gtest/gtest.h>

#include <array>
#include <charconv>

#include "support/scratch.hpp"

namespace gridrun::test {
namespace {

template <class Half>
struct HalfFormat;

template <>
struct HalfFormat<F16> {
  static constexpr Dtype dtype = Dtype::f16;
  static constexpr int mantissa_bits = 10;
  static constexpr int bias = 15;
  static constexpr unsigned infinity = 0x7c00;
  static constexpr unsigned nan = 0x7e00;
};

template <>
struct HalfFormat<Bf16> {
  static constexpr Dtype dtype = Dtype::bf16;
  static constexpr int mantissa_bits = 7;
  static constexpr int bias = 127;
  static constexpr unsigned infinity = 0x7f80;
  static constexpr unsigned nan = 0x7fc0;
};

// By the definition. Infinity's bits give the power of two that would come next.
template <class Half>
double defined_value(unsigned magnitude) {
  using Format = HalfFormat<Half>;
  constexpr unsigned hidden_bit = 1U << Format::mantissa_bits;
  const auto exponent = static_cast<int>(magnitude / hidden_bit);
  return std::ldexp((magnitude % hidden_bit) + (exponent == 0 ? 0 : hidden_bit),
                    std::max(exponent, 1) - Format::bias - Format::mantissa_bits);
}

template <class Half>
void expect_exact_conversions() {
  using Format = HalfFormat<Half>;
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    const unsigned magnitude = bits & 0x7fffU;
    const double sign = bits == magnitude ? 1 : -1;
    const double value = to_double(Half{static_cast<std::uint16_t>(bits)});
    bool right = round_to<Half>(value).bits == (magnitude > Format::infinity ? Format::nan : bits);
    if (magnitude < Format::infinity) {
      const double tie = (value + (sign * defined_value<Half>(magnitude + 1))) / 2;
      right = right && bits_of(value) == bits_of(sign * defined_value<Half>(magnitude)) &&
              round_to<Half>(std::nextafter(tie, 0)).bits == bits &&
              round_to<Half>(tie).bits == bits + (bits % 2) &&
              round_to<Half>(std::nextafter(tie, 2 * tie)).bits == bits + 1;
    } else {
      right = right && (magnitude == Format::infinity ? value == sign * HUGE_VAL : value != value);
    }
    ASSERT_TRUE(right) << name_of(Format::dtype) << " bits " << bits;
  }
  EXPECT_EQ(round_to<Half>(1e300).bits, Format::infinity);
  EXPECT_EQ(round_to<Half>(-1e-300).bits, 0x8000);
}

int significant_digits(double value) {
  std::array<char, 32> text{};
  char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr;
  return static_cast<int>(std::count_if(text.begin(), std::find(text.begin(), end, 'e'),
                                        [](char c) { return c >= '0' && c <= '9'; }));
}

template <class Half>
void expect_shortest_text() {
  using Format = HalfFormat<Half>;
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    const Half half{static_cast<std::uint16_t>(bits)};
    if ((bits & 0x7fffU) >= Format::infinity) continue;
    const std::string text =
        format_element(Format::dtype, reinterpret_cast<const std::byte*>(&half));
    const double printed = std::strtod(text.c_str(), nullptr);
    ASSERT_EQ(round_to<Half>(printed).bits, bits) << text;
    const int digits = significant_digits(printed);
    if (digits == 1) continue;
    // Neither neighbour with one digit fewer would have done.
    const double exact = to_double(half);
    const double unit = std::pow(10, std::floor(std::log10(std::abs(exact))) - digits + 2);
    for (const double shorter : {std::floor(exact / unit), std::ceil(exact / unit)}) {
      ASSERT_NE(round_to<Half>(shorter * unit).bits, bits) << text;
    }
  }
}

TEST(Half, EveryValueAndEveryTieConvertsExactly) {
  expect_exact_conversions<F16>();
  expect_exact_conversions<Bf16>();
}

TEST(Half, EveryValuePrintsWithTheFewestDigitsThatReadBack) {
  expect_shortest_text<F16>();
  expect_shortest_text<Bf16>();
}

TEST(Element, LargeIntegersRoundOnce) {
  // Just above and below a tie, where f64 would land on the tie.
  EXPECT_EQ(to_element<float>(Number((1LL << 60) + (1LL << 36) + 1)), 0x1.000002p60F);
  EXPECT_EQ(to_element<float>(Number(-(1LL << 60) - (3LL << 36) + 1)), -0x1.000002p60F);
  EXPECT_EQ(element_bits(Dtype::bf16, Number((1LL << 60) + (1LL << 52) + 1)), 0x5d81U);
  EXPECT_EQ(to_element<double>(Number((1LL << 53) + 1)), 0x1p53);
}

TEST(Element, IntegersHoldOnlyWholeValuesInRange) {
  EXPECT_EQ(to_element<std::uint8_t>(Number(255.0)), 255);
  EXPECT_EQ(to_element<std::int64_t>(Number(-0x1p63)), INT64_MIN);
  EXPECT_EQ(element_bits(Dtype::i32, Number(-1)), 0xffffffffU);
  for (const double value : {0x1p63, 0.5, HUGE_VAL, std::nan("")}) {
    EXPECT_FALSE(to_element<std::int64_t>(Number(value)).has_value()) << value;
  }
  EXPECT_EQ(refusal([] { element_bits(Dtype::u32, Number(-1)); }), "u32 cannot hold -1");
}

}  // namespace
}  // namespace gridrun::test
