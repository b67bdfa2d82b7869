#include "numeric/power.hpp"

#include <algorithm>
#include <cmath>

namespace gridrun {
namespace {

// (high + low) * 2^scale, with high in [0.5, 1), so that nothing overflows on the way.
struct LongFloat {
  double high = 0.5;
  double low = 0;
  double scale = 1;
};

LongFloat normalised(double high, double low, double scale) {
  const double sum = high + low;
  int shift = 0;
  const double fraction = std::frexp(sum, &shift);
  return {fraction, std::ldexp(low - (sum - high), -shift), scale + shift};
}

LongFloat times(const LongFloat& a, const LongFloat& b) {
  const double high = a.high * b.high;
  const double low = std::fma(a.high, b.high, -high) + ((a.high * b.low) + (a.low * b.high));
  return normalised(high, low, a.scale + b.scale);
}

LongFloat square_root(LongFloat a) {
  if (std::fmod(a.scale, 2) != 0) a = {a.high * 2, a.low * 2, a.scale - 1};
  const double root = std::sqrt(a.high);
  return normalised(root, (std::fma(-root, root, a.high) + a.low) / (2 * root), a.scale / 2);
}

LongFloat reciprocal(const LongFloat& a) {
  const double high = 1 / a.high;
  return normalised(high, (std::fma(-high, a.high, 1) - (high * a.low)) * high, -a.scale);
}

}  // namespace

double portable_power(double base, double exponent) {
  double whole = 0;
  double fraction = std::modf(std::abs(exponent), &whole);
  // IEEE 754 fixes these results: each is a zero, a one, an infinity or a NaN.
  if (base == 0 || !std::isfinite(base) || !(whole < 0x1p63) || (base < 0 && fraction != 0)) {
    return std::pow(base, exponent);
  }
  if (exponent == 2) return base * base;
  if (exponent == 0.5) return std::sqrt(base);

  const LongFloat magnitude = normalised(std::abs(base), 0, 0);
  LongFloat result;
  LongFloat factor = magnitude;
  const auto whole_bits = static_cast<unsigned long>(whole);
  for (unsigned long bits = whole_bits; bits != 0; bits >>= 1, factor = times(factor, factor)) {
    if (bits % 2 == 1) result = times(result, factor);
  }
  factor = magnitude;
  for (int bit = 0; fraction != 0 && bit < 110; ++bit) {
    factor = square_root(factor);
    fraction = std::modf(fraction * 2, &whole);
    if (whole != 0) result = times(result, factor);
  }
  if (exponent < 0) result = reciprocal(result);
  const double value =
      std::ldexp(result.high, static_cast<int>(std::clamp(result.scale, -2000.0, 2000.0)));
  return base < 0 && whole_bits % 2 == 1 ? -value : value;
}

}  // namespace gridrun
