// What NVIDIA's tensor cores compute when they sum in f32, bit for bit. This is the definition;
// tensor_product.hpp is the same for whole matrices, and fast.
//
// In rising k, for each group of products:
// 1. A product is exact and not normalised: its exponent is the sum of its factors' exponents.
// 2. E is the largest exponent among the nonzero products and the nonzero running sum.
// 3. Every term, the running sum too, is cut towards zero to a multiple of 2^(E - aligned_bits).
// 4. The terms are added exactly, and the sum is cut towards zero to result_bits.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace gridrun::tensor {

// How a tensor core reads an operand.
struct Format {
  int bytes;
  int exponent_bits;
  int fraction_bits;
  int ignored_bits = 0;  // below the fraction
  bool has_infinity = true;

  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr bool operator==(const Format&) const = default;
};

inline constexpr Format f16{2, 5, 10};
inline constexpr Format bf16{2, 8, 7};
inline constexpr Format tf32{4, 8, 10, 13};
inline constexpr Format e4m3{1, 4, 3, 0, false};
inline constexpr Format e5m2{1, 5, 2};
inline constexpr Format f32{4, 8, 23};  // of the running sum

// How one chip adds the products of one format.
struct Adder {
  int group;            // products that are added at once, together with the running sum
  int aligned_bits;     // fraction bits that each term keeps below E
  int result_bits;      // fraction bits of the result
  int lowest_exponent;  // E counts as at least this
};

struct Chip {
  std::string_view name;
  std::array<int, 3> architectures;  // 90 for sm_90; the unused are 0
  Adder half;                        // f16 and bf16
  Adder tf32;
  std::optional<Adder> fp8;  // mma.sync on Ada, and wgmma on Hopper
  // Whether this project's tests have held the row against the hardware, edge cases included.
  bool proved = false;

  [[nodiscard]] constexpr std::optional<Adder> adder(const Format& format) const {
    if (format.bytes == 1) return fp8;
    return format.bytes == 2 ? half : tf32;
  }
};

// The parameters are from Xie et al. (arXiv 2511.10909) and Khattak and Mikaitis (2512.07004).
inline constexpr std::array<Chip, 4> chips{{
    {"Ampere", {80, 86, 87}, {8, 24, 23, -132}, {4, 24, 23, -132}, std::nullopt},
    {"Ada", {89}, {8, 24, 23, -132}, {4, 24, 23, -132}, Adder{16, 13, 13, -132}},
    {"Hopper", {90}, {16, 25, 23, -133}, {8, 25, 23, -133}, Adder{32, 13, 13, -133}, true},
    {"Blackwell", {100}, {16, 25, 23, -133}, {8, 25, 23, -133}, std::nullopt},
}};
inline constexpr const Chip& hopper = chips[2];

// Null if the table has no such architecture.
const Chip* find_chip(int architecture);

constexpr Adder hopper_adder(const Format& format) {
  return hopper.adder(format).value_or(Adder{});
}

// significand * 2^(exponent - 23). A subnormal keeps its format's lowest exponent.
struct Factor {
  enum class Kind : std::uint8_t { finite, infinite, nan };

  std::uint32_t significand = 0;
  std::int16_t exponent = 0;
  bool negative = false;
  Kind kind = Kind::finite;

  [[nodiscard]] bool finite() const { return kind == Kind::finite; }
  [[nodiscard]] bool zero() const { return finite() && significand == 0; }
};

// `bits` holds one element in its low bytes.
Factor decode(std::uint32_t bits, const Format& format);

// One group's sum before it is cut to result_bits: total * 2^scale.
struct AlignedSum {
  std::int64_t total;
  int scale;
};

// Empty if some operand is not finite.
std::optional<AlignedSum> aligned_sum(const Adder& adder, const Factor& sum,
                                      std::span<const Factor> a, std::span<const Factor> b);

// What a NaN operand, 0 x inf and inf - inf all give.
inline constexpr std::uint32_t nan_bits = 0x7fffffff;

// The f32 bits of sum + a[0] b[0] + a[1] b[1] + ..., as one instruction or a chain of them gives
// it. Subnormals are kept, every zero is +0, and overflow gives infinity.
std::uint32_t chain(const Adder& adder, std::uint32_t sum, std::span<const Factor> a,
                    std::span<const Factor> b);

// The same for one fp8 mma.sync of 32 products on Hopper, which has no such instruction. The
// compiler widens to f16, chains two f16 instructions from zero, and adds `sum` as any f32.
std::uint32_t widened_fp8_mma(std::uint32_t sum, std::span<const Factor, 32> a,
                              std::span<const Factor, 32> b);

}  // namespace gridrun::tensor
