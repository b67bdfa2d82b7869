// IEEE arithmetic in integers, for any format and rounding: decode, compute exactly, encode.
#pragma once

#include "ptx/arithmetic/definitions.hpp"

namespace gridrun::ptx::arithmetic {

// significand * 2^exponent. Where that cannot be exact, the significand has more bits than any
// format and its lowest is set, so that it rounds as the exact value would.
struct Real {
  enum Class : std::uint8_t { finite, infinite, nan };

  Uint128 significand = 0;
  int exponent = 0;
  bool negative = false;
  Class kind = finite;

  [[nodiscard]] bool is_zero() const { return kind == finite && significand == 0; }
};

constexpr Bits magnitude_of(Bits bits, FloatFormat format) { return bits & (format.sign() - 1); }

constexpr bool is_nan(Bits bits, FloatFormat format) {
  return magnitude_of(bits, format) > (format.has_infinity ? format.infinity() : format.largest());
}

// What the GPU gives for an invalid operation.
constexpr Bits default_nan(FloatFormat format) {
  return format == f64 ? 0xfff8000000000000 : format.sign() - 1;
}

constexpr Bits quieted(Bits nan, FloatFormat format) {
  return nan | Bits{1} << (format.fraction_bits - 1);
}

// Turns a subnormal into a zero of its sign, if `flush`.
constexpr Bits flushed(Bits bits, FloatFormat format, bool flush = true) {
  return flush && (bits & format.infinity()) == 0 ? bits & format.sign() : bits;
}

// .relu, which keeps NaN, and .sat, which makes it 0.
Bits clamped(Bits bits, FloatFormat format, const Form& form);

Outcome compare_floats(Bits a, Bits b, FloatFormat format);

Real decode(Bits bits, FloatFormat format);
// With `flush`, a result that is too small to be normal becomes zero.
Bits encode(const Real& x, FloatFormat format, Rounding rounding, bool flush = false);
Real rounded_to_integer(const Real& x, Rounding rounding);

// The rounding gives the sign of a zero sum.
Real sum_of(Real x, Real y, Rounding rounding);
Real product_of(const Real& x, const Real& y);
Real quotient_of(const Real& x, const Real& y);
Real square_root_of(const Real& x);

// a * b + c in f64, with the GPU's choice among NaNs.
Bits fused_f64(Bits a, Bits b, Bits c, Rounding rounding);

}  // namespace gridrun::ptx::arithmetic
