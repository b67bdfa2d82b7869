// Single array elements: reading, rounding and printing them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>
#include <span>
#include <string>

#include "base/bytes.hpp"
#include "numeric/dtype.hpp"
#include "numeric/number.hpp"

namespace gridrun {

// The unsigned integer of T's size.
template <class T>
using BitsOf = std::conditional_t<
    sizeof(T) == 1, std::uint8_t,
    std::conditional_t<sizeof(T) == 2, std::uint16_t,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

template <class T>
BitsOf<T> bits_of(T element) {
  return std::bit_cast<BitsOf<T>>(element);
}

// Of an integer type.
template <class T>
constexpr Int128 greatest_value = std::is_same_v<T, Bool> ? 1 : std::numeric_limits<T>::max();

// f32 for the narrow floats, and the element itself otherwise.
template <class T>
auto to_wide(T element) {
  if constexpr (is_narrow_float<T>) {
    return to_float(element);
  } else {
    return element;
  }
}

template <class T>
T from_wide(decltype(to_wide(T{})) value) {
  if constexpr (std::is_same_v<T, F16>) {
    return to_f16(value);
  } else if constexpr (std::is_same_v<T, Bf16>) {
    return to_bf16(value);
  } else if constexpr (std::is_same_v<T, F8E4M3>) {
    return to_f8e4m3(value);
  } else if constexpr (std::is_same_v<T, F8E5M2>) {
    return to_f8e5m2(value);
  } else {
    return value;
  }
}

template <class T>
double to_double(T element) {
  return static_cast<double>(to_wide(element));
}

// Truncates and sets the last bit if inexact, which makes a second, coarser rounding right.
inline float round_to_odd_float(double value) {
  const auto nearest = static_cast<float>(value);
  const std::uint32_t truncated = bits_of(nearest) - (std::abs(nearest) > std::abs(value) ? 1 : 0);
  return std::bit_cast<float>(truncated | (nearest != value ? 1U : 0U));
}

// Rounds once, to nearest even. T is a float type.
template <class T>
T round_to(double value) {
  if constexpr (is_narrow_float<T>) {
    return from_wide<T>(round_to_odd_float(value));
  } else {
    return value != value ? std::numeric_limits<T>::quiet_NaN() : static_cast<T>(value);
  }
}

template <class T>
Number to_number(T element) {
  if constexpr (std::is_integral_v<T>) {
    return Number(element);
  } else {
    return Number(to_double(element));
  }
}

// Rounds once to a float type; nothing if T is an integer type that cannot hold `number`.
template <class T>
std::optional<T> to_element(const Number& number) {
  if constexpr (std::is_integral_v<T>) {
    const std::optional<Int128> whole = number.whole();
    if (!whole || *whole < std::numeric_limits<T>::min() || *whole > greatest_value<T>)
      return std::nullopt;
    return static_cast<T>(*whole);
  } else {
    double value = number.real();
    if (sizeof(T) < 8 && number.is_integer() && std::abs(value) >= 0x1p53) {
      // Past 2^53 that conversion rounded already: make it a rounding to odd.
      const Int128 error = number.integer() - static_cast<Int128>(value);
      if (error != 0 && bits_of(value) % 2 == 0) {
        value = std::nextafter(value, error > 0 ? HUGE_VAL : -HUGE_VAL);
      }
    }
    return round_to<T>(value);
  }
}

Number element_at(Dtype dtype, ConstBytes elements, std::size_t index);

// One element in the low bytes. Throws BadInput if an integer dtype cannot hold `number`.
std::uint64_t element_bits(Dtype dtype, const Number& number);

// The shortest digits that read back to the same bits, or "nan", "inf" or "-inf". An 8-bit float
// has all of its few digits, and a bool is 0 or 1.
void append_element(std::string& text, Dtype dtype, const std::byte* element);
std::string format_element(Dtype dtype, const std::byte* element);

}  // namespace gridrun
