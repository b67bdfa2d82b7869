// f16 and bf16, and their conversions to and from f32.
#pragma once

#include <bit>
#include <cstdint>

namespace gridrun {

// Storage for the 16-bit floats. Arithmetic on them happens in f32.
struct F16 {
  std::uint16_t bits;
};
struct Bf16 {
  std::uint16_t bits;
};

// The conversions select instead of branching, so that loops over them vectorise.

inline float to_float(Bf16 value) { return std::bit_cast<float>(std::uint32_t{value.bits} << 16); }

inline float to_float(F16 value) {
  const std::uint32_t sign = (value.bits & 0x8000U) << 16;
  const std::uint32_t magnitude = (value.bits & 0x7fffU) << 13;
  const std::uint32_t rebiased = magnitude + (112U << 23);
  const auto subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(rebiased + (1U << 23)) - 0x1p-14F);
  const std::uint32_t finite = magnitude < (1U << 23) ? subnormal : rebiased;
  return std::bit_cast<float>(sign | (magnitude >= (31U << 23) ? magnitude | 0x7f800000U : finite));
}

// Rounds to nearest even. Every NaN becomes the positive quiet NaN.
inline Bf16 to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16;
  return {static_cast<std::uint16_t>((bits & 0x7fffffffU) > 0x7f800000U ? 0x7fc0U : rounded)};
}

// Rounds to nearest even. Every NaN becomes the positive quiet NaN.
inline F16 to_f16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  // Adding 0.5 leaves a subnormal's ten bits, rounded, at the bottom of the f32 mantissa.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
  const std::uint32_t normal = (magnitude - (112U << 23) + 0xfffU + ((bits >> 13) & 1U)) >> 13;
  const std::uint32_t finite = magnitude < (113U << 23) ? subnormal : normal;
  const std::uint32_t rounded = magnitude >= (143U << 23) ? 0x7c00U : finite;
  const std::uint32_t sign = (bits >> 16) & 0x8000U;
  return {static_cast<std::uint16_t>(magnitude > 0x7f800000U ? 0x7e00U : sign | rounded)};
}

}  // namespace gridrun
