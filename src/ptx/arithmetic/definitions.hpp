// The plain definition of each instruction, one lane at a time. Each family has a table of rows.
#pragma once

#include <span>
#include <string_view>

#include "ptx/arithmetic/form.hpp"

namespace gridrun::ptx::arithmetic {

struct Definition {
  std::string_view pattern;   // see Pattern
  std::string_view operands;  // see set_operand_types
  LaneFunction function;
};

std::span<const Definition> integer_definitions();
std::span<const Definition> bitwise_definitions();
std::span<const Definition> float_definitions();
std::span<const Definition> comparison_definitions();
std::span<const Definition> conversion_definitions();
std::span<const Definition> approximation_definitions();
std::span<const Definition> video_definitions();

bool is_video(std::string_view name);
// Reads the operands' selectors into the form. Throws UnsupportedForm.
void set_selectors(Form& form, std::string_view name, std::span<const std::string_view> selectors);

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

constexpr std::int64_t as_signed(Bits value) { return static_cast<std::int64_t>(value); }

// The number that an integer operand stands for.
constexpr Int128 value_of(Bits bits, const Type& type) {
  return type.is_signed() ? Int128{as_signed(bits)} : Int128{bits};
}

constexpr Bits saturated(Int128 value, int width, bool is_signed) {
  const Int128 highest = low_bits(is_signed ? width - 1 : width);
  const Int128 lowest = is_signed ? -highest - 1 : 0;
  if (value < lowest) return static_cast<Bits>(lowest);
  return static_cast<Bits>(value > highest ? highest : value);
}

constexpr Bits saturated(Int128 value, const Type& type) {
  return saturated(value, type.width, type.is_signed());
}

template <class Number>
constexpr Outcome outcome_of(Number a, Number b) {
  if (a == b) return equal;
  return a < b ? less : greater;
}

// Applies a definition to each element of a type that may be packed.
template <LaneFunction Function>
Bits each_element(const Form& form, Lane& lane) {
  const Type& type = form.type();
  if (type.count == 1) return Function(form, lane);
  Bits result = 0;
  for (const int shift : {0, 16}) {
    const auto half = [&](Bits bits) { return extended(bits >> shift, 16, type.is_signed()); };
    Lane element{half(lane.a), half(lane.b), half(lane.c)};
    result |= (Function(form, element) & 0xffff) << shift;
  }
  return result;
}

}  // namespace gridrun::ptx::arithmetic
