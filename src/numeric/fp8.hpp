// The two 8-bit floats of tensor cores, for the host and for kernels. Arithmetic happens in f32.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "base/host_device.hpp"

namespace gridrun {

// Up to 448. It has no infinity, and its NaN has every bit of exponent and fraction set.
struct F8E4M3 {
  std::uint8_t bits;
};
// Up to 57344. It is the upper half of an f16, with infinities and NaNs.
struct F8E5M2 {
  std::uint8_t bits;
};

template <class T>
constexpr bool is_fp8 = std::is_same_v<T, F8E4M3> || std::is_same_v<T, F8E5M2>;

// The conversions select instead of branching, so that loops over them vectorise.
namespace fp8 {

// Kernels cannot call std::bit_cast.
template <class To, class From>
GRIDRUN_HOST_DEVICE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// What is added to an exponent field to make it f32's.
template <unsigned FractionBits>
constexpr std::uint32_t rebias = 128 - (64U >> FractionBits);

// Magnitudes from `FirstSpecial` on stand for the f32 with the bits `special`.
template <unsigned FractionBits, std::uint32_t FirstSpecial>
GRIDRUN_HOST_DEVICE float decode(std::uint32_t bits, std::uint32_t special) {
  const std::uint32_t magnitude = bits & 0x7fU;
  const std::uint32_t normal = (magnitude << (23 - FractionBits)) + (rebias<FractionBits> << 23);
  const auto least_normal = same_bits<float>((rebias<FractionBits> + 1) << 23);
  const auto subnormal =
      same_bits<std::uint32_t>(same_bits<float>(normal + (1U << 23)) - least_normal);
  const std::uint32_t finite = magnitude >> FractionBits == 0 ? subnormal : normal;
  return same_bits<float>((bits & 0x80U) << 24 | (magnitude >= FirstSpecial ? special : finite));
}

// Rounds to nearest even, as if the exponent had no upper limit.
template <unsigned FractionBits>
GRIDRUN_HOST_DEVICE std::uint32_t round_magnitude(std::uint32_t magnitude) {
  constexpr unsigned dropped = 23 - FractionBits;
  // Adding this leaves a subnormal's bits, rounded, at the bottom of the f32 fraction.
  constexpr std::uint32_t aligner = (rebias<FractionBits> + 1 + dropped) << 23;
  const std::uint32_t subnormal =
      same_bits<std::uint32_t>(same_bits<float>(magnitude) + same_bits<float>(aligner)) - aligner;
  const std::uint32_t half = (1U << (dropped - 1)) - 1 + ((magnitude >> dropped) & 1U);
  const std::uint32_t normal = (magnitude - (rebias<FractionBits> << 23) + half) >> dropped;
  return magnitude >> 23 <= rebias<FractionBits> ? subnormal : normal;
}

}  // namespace fp8

GRIDRUN_HOST_DEVICE inline float to_float(F8E4M3 value) {
  return fp8::decode<3, 0x7f>(value.bits, 0x7fc00000U);
}

GRIDRUN_HOST_DEVICE inline float to_float(F8E5M2 value) {
  return fp8::decode<2, 0x7c>(value.bits, 0x7f800000U | (value.bits & 3U) << 21);
}

// Rounds to nearest even. Every NaN, and whatever rounds beyond 448, becomes the positive NaN.
GRIDRUN_HOST_DEVICE inline F8E4M3 to_f8e4m3(float value) {
  const auto bits = fp8::same_bits<std::uint32_t>(value);
  const std::uint32_t rounded = fp8::round_magnitude<3>(bits & 0x7fffffffU);
  return {static_cast<std::uint8_t>(rounded >= 0x7fU ? 0x7fU : ((bits >> 24) & 0x80U) | rounded)};
}

// Rounds to nearest even. Every NaN becomes the positive quiet NaN.
GRIDRUN_HOST_DEVICE inline F8E5M2 to_f8e5m2(float value) {
  const auto bits = fp8::same_bits<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  const std::uint32_t rounded = fp8::round_magnitude<2>(magnitude);
  const std::uint32_t number = ((bits >> 24) & 0x80U) | (rounded > 0x7cU ? 0x7cU : rounded);
  return {static_cast<std::uint8_t>(magnitude > 0x7f800000U ? 0x7eU : number)};
}

}  // namespace gridrun
