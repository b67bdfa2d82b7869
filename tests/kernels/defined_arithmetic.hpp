#pragma once

// The defined arithmetic on the host, written apart from kernels/arithmetic.hpp.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

#include "numeric/dtype.hpp"

namespace gridrun::test {

// Integers become unsigned, so that they wrap, and narrow floats become f32.
template <class T>
auto computable(T value) {
  if constexpr (is_narrow_float<T>) {
    return to_float(value);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<std::uint64_t>(value);
  } else {
    return value;
  }
}

template <class T>
T stored(decltype(computable(T{})) value) {
  if constexpr (std::is_same_v<T, F16>) {
    return to_f16(value);
  } else if constexpr (std::is_same_v<T, Bf16>) {
    return to_bf16(value);
  } else if constexpr (std::is_same_v<T, F8E4M3>) {
    return to_f8e4m3(value);
  } else if constexpr (std::is_same_v<T, F8E5M2>) {
    return to_f8e5m2(value);
  } else if constexpr (std::is_same_v<T, Bool>) {
    return value != 0 ? 1 : 0;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(value);
  } else {
    return std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value;
  }
}

// Any bits at all, so floats include NaNs, subnormals and sums that overflow.
template <class T>
std::vector<T> random_bits(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<T> values(count);
  for (T& value : values) {
    const std::uint64_t bits = random();
    std::memcpy(&value, &bits, sizeof value);
  }
  return values;
}

// Floats in [-1, 1), whose sum depends on its order, or any integers.
template <class T>
std::vector<T> random_numbers(std::size_t count, std::uint64_t seed) {
  if constexpr (std::is_integral_v<T>) {
    return random_bits<T>(count, seed);
  } else {
    std::mt19937_64 random(seed);
    std::uniform_real_distribution<T> uniform(-1, 1);
    std::vector<T> values(count);
    for (T& value : values) value = uniform(random);
    return values;
  }
}

}  // namespace gridrun::test
