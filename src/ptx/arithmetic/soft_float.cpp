#include "ptx/arithmetic/soft_float.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace gridrun::ptx::arithmetic {
namespace {

constexpr Real not_a_number{0, 0, false, Real::nan};

int width_of(Uint128 value) {
  const auto high = static_cast<Bits>(value >> 64);
  return high ? 128 - std::countl_zero(high) : 64 - std::countl_zero(static_cast<Bits>(value));
}

// The same number, with a significand of this many bits, which is no fewer than it has.
Real widened(Real x, int width) {
  const int shift = width - width_of(x.significand);
  x.significand <<= shift;
  x.exponent -= shift;
  return x;
}

// Sets the lowest bit if any set bit is lost.
Uint128 shifted_down(Uint128 value, int shift) {
  const Uint128 kept = shift < 128 ? value >> shift : 0;
  const bool exact = shift < 128 ? kept << shift == value : value == 0;
  return exact ? kept : kept | 1;
}

bool rounds_outwards(Rounding rounding, bool negative) {
  return rounding == (negative ? Rounding::down : Rounding::up);
}

// The magnitude as a multiple of 2^exponent.
Uint128 rounded_multiple(const Real& x, int exponent, Rounding rounding) {
  const int shift = exponent - x.exponent;
  if (shift <= 0) return x.significand << -shift;
  const Uint128 quarters = shift == 1 ? x.significand << 1 : shifted_down(x.significand, shift - 2);
  int nudge = rounds_outwards(rounding, x.negative) ? 3 : 0;
  if (rounding == Rounding::nearest) nudge = quarters & 4 ? 2 : 1;
  if (rounding == Rounding::away) nudge = 2;
  return (quarters + nudge) >> 2;
}

}  // namespace

Bits clamped(Bits bits, FloatFormat format, const Form& form) {
  if (!form.has("sat") && !form.has("relu")) return bits;
  if (is_nan(bits, format)) return form.has("sat") ? 0 : bits;
  if (bits & format.sign()) return 0;
  return form.has("sat") ? std::min(bits, format.one()) : bits;
}

Outcome compare_floats(Bits a, Bits b, FloatFormat format) {
  if (is_nan(a, format) || is_nan(b, format)) return unordered;
  const auto rank = [&](Bits bits) {
    const std::int64_t size = as_signed(magnitude_of(bits, format));
    return bits & format.sign() ? -size : size;
  };
  return outcome_of(rank(a), rank(b));
}

Real decode(Bits bits, FloatFormat format) {
  if (is_nan(bits, format)) return not_a_number;
  const bool negative = (bits & format.sign()) != 0;
  const Bits magnitude = magnitude_of(bits, format);
  if (magnitude > format.largest()) return {0, 0, negative, Real::infinite};
  const int field = std::max(static_cast<int>(magnitude >> format.fraction_bits), 1);
  return {magnitude - (static_cast<Bits>(field - 1) << format.fraction_bits),
          field - format.bias() - format.fraction_bits, negative};
}

Bits encode(const Real& x, FloatFormat format, Rounding rounding, bool flush) {
  if (x.kind == Real::nan) return default_nan(format);
  const Bits sign = x.negative ? format.sign() : 0;
  const Bits infinity = format.has_infinity ? format.infinity() : format.largest();
  if (x.kind == Real::infinite) return sign | infinity;
  if (x.significand == 0) return sign;

  const int lowest = 1 - format.bias();
  const int top = x.exponent + width_of(x.significand) - 1;
  if (flush && top < lowest) {
    const Uint128 unbounded = rounded_multiple(x, top - format.fraction_bits, rounding);
    if (top + static_cast<int>(unbounded >> (format.fraction_bits + 1)) < lowest) return sign;
  }
  const int exponent = std::max(top, lowest);
  const Uint128 magnitude = (static_cast<Uint128>(exponent - lowest) << format.fraction_bits) +
                            rounded_multiple(x, exponent - format.fraction_bits, rounding);
  if (magnitude <= format.largest()) return sign | static_cast<Bits>(magnitude);
  const bool to_nearest = rounding == Rounding::nearest || rounding == Rounding::away;
  return sign | (to_nearest || rounds_outwards(rounding, x.negative) ? infinity : format.largest());
}

Real rounded_to_integer(const Real& x, Rounding rounding) {
  if (x.kind != Real::finite || x.exponent >= 0) return x;
  return {rounded_multiple(x, 0, rounding), 0, x.negative};
}

Real sum_of(Real x, Real y, Rounding rounding) {
  const bool opposed = x.negative != y.negative;
  const Real cancelled{0, 0, rounding == Rounding::down};
  if (x.kind == Real::infinite && y.kind == Real::infinite && opposed) return not_a_number;
  if (x.kind != Real::finite || y.kind != Real::finite) return x.kind > y.kind ? x : y;
  if (x.is_zero()) return y.is_zero() && opposed ? cancelled : y;
  if (y.is_zero()) return x;

  x = widened(x, 126);
  y = widened(y, 126);
  if (std::pair(x.exponent, x.significand) < std::pair(y.exponent, y.significand)) std::swap(x, y);
  const Uint128 smaller = shifted_down(y.significand, x.exponent - y.exponent);
  x.significand = opposed ? x.significand - smaller : x.significand + smaller;
  return x.is_zero() ? cancelled : x;
}

Real product_of(const Real& x, const Real& y) {
  const Real::Class kind = std::max(x.kind, y.kind);
  if (kind == Real::infinite && (x.is_zero() || y.is_zero())) return not_a_number;
  return {x.significand * y.significand, x.exponent + y.exponent, x.negative != y.negative, kind};
}

Real quotient_of(const Real& x, const Real& y) {
  const bool negative = x.negative != y.negative;
  if (x.kind == Real::nan || y.kind == Real::nan) return not_a_number;
  if (y.kind == Real::infinite) return x.kind == y.kind ? not_a_number : Real{0, 0, negative};
  if (x.is_zero() && y.is_zero()) return not_a_number;
  if (x.kind == Real::infinite || y.is_zero()) return {0, 0, negative, Real::infinite};
  const Real dividend = widened(x, 126);
  const Uint128 quotient = dividend.significand / y.significand;
  const bool exact = quotient * y.significand == dividend.significand;
  return {exact ? quotient : quotient | 1, dividend.exponent - y.exponent, negative};
}

Real square_root_of(const Real& x) {
  if (x.is_zero()) return x;
  if (x.negative) return not_a_number;
  if (x.kind != Real::finite) return x;
  Real square = widened(x, 120);
  if (square.exponent % 2 != 0) square = widened(x, 121);
  // From 53 good bits, one step of Newton's method gives the root or one more.
  Uint128 root = static_cast<Bits>(std::sqrt(static_cast<double>(square.significand)));
  root = (root + (square.significand / root)) / 2;
  if (root * root > square.significand) --root;
  return {root * root == square.significand ? root : root | 1, square.exponent / 2};
}

Bits fused_f64(Bits a, Bits b, Bits c, Rounding rounding) {
  for (const Bits operand : {b, c, a}) {
    if (is_nan(operand, f64)) return quieted(operand, f64);
  }
  const Real product = product_of(decode(a, f64), decode(b, f64));
  return encode(sum_of(product, decode(c, f64), rounding), f64, rounding);
}

}  // namespace gridrun::ptx::arithmetic
