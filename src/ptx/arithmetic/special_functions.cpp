// Each function reduces its input to a segment and 17 bits within it, evaluates that segment's
// quadratic in fixed point, and cuts the sum towards zero.
#include "ptx/arithmetic/special_functions.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "ptx/arithmetic/special_tables.hpp"

namespace gridrun::ptx::arithmetic::special {
namespace {

constexpr std::uint32_t sign_bit = 0x80000000;
constexpr std::uint32_t infinity = 0x7f800000;
constexpr std::uint32_t one = 0x3f800000;
constexpr std::uint32_t nan = 0x7fffffff;
constexpr std::uint32_t binade = 1U << 23;
constexpr std::uint32_t segment_size = 1U << 17;

struct Parts {
  explicit Parts(std::uint32_t x)
      : sign(x & sign_bit),
        exponent(static_cast<int>(x >> 23 & 0xff) - 127),
        fraction(x % binade) {}

  [[nodiscard]] bool is_zero() const { return exponent == -127; }
  [[nodiscard]] bool is_finite() const { return exponent != 128; }
  [[nodiscard]] bool is_nan() const { return !is_finite() && fraction != 0; }

  // The magnitude in fixed point, cut towards zero, modulo 2^32.
  [[nodiscard]] std::uint32_t fixed_point(int fraction_bits) const {
    const int shift = exponent - 23 + fraction_bits;
    if (shift <= -32 || shift >= 32) return 0;
    return shift < 0 ? (binade + fraction) >> -shift : (binade + fraction) << shift;
  }

  std::uint32_t sign;
  int exponent;
  std::uint32_t fraction;
};

// About u^2 / 2^19: the squarer drops the low bits of each partial product.
std::int64_t rough_square(std::uint32_t u) {
  static const auto squares = [] {
    std::vector<std::uint16_t> table(segment_size);
    for (std::uint32_t value = 0; value < segment_size; ++value) {
      std::uint32_t sum = 0;
      for (int bit = 0; bit < 17; ++bit) sum += (value >> bit & 1) * (value >> (18 - bit));
      table[value] = sum / 2;
    }
    return table;
  }();
  return squares[u];
}

// In units of 2^-40.
template <std::size_t Count>
std::int64_t interpolate(const Table<Count>& table, std::uint32_t position) {
  const auto [c0, c1, c2] = table.rows[position / segment_size];
  const std::uint32_t u = position % segment_size;
  return table.bias + (std::int64_t{c0} << 14) + (std::int64_t{c1} * u) + (c2 * rough_square(u));
}

// The f32 bits of sum * 2^(exponent - 40), cut towards zero.
std::uint32_t to_f32(std::uint64_t sum, int exponent) {
  if (sum == 0) return 0;
  const int zeros = std::countl_zero(sum);
  const int field = 127 + exponent + 23 - zeros;
  return field <= 0 ? 0 : (field << 23) + static_cast<std::uint32_t>((sum << zeros >> 40) % binade);
}

std::uint32_t power_of_two(int exponent) { return to_f32(1, exponent + 40); }

// A root's table covers [1, 4).
std::uint32_t root_position(const Parts& x) { return ((x.exponent & 1) * binade) + x.fraction; }

// `phase` counts quarter turns from bit 23 up.
std::uint32_t sine_of_phase(std::uint32_t phase) {
  const std::uint32_t position = (phase & binade ? ~phase : phase) % binade;
  return (phase & (2 * binade) ? sign_bit : 0) | to_f32(interpolate(sine_table, position), 0);
}

}  // namespace

std::uint32_t reciprocal(std::uint32_t bits) {
  const Parts x(bits);
  if (x.is_zero()) return x.sign | infinity;
  if (!x.is_finite()) return x.is_nan() ? nan : x.sign;
  return x.sign | to_f32(interpolate(reciprocal_table, 2 * x.fraction), -x.exponent);
}

std::uint32_t reciprocal_root(std::uint32_t bits) {
  const Parts x(bits);
  if (x.is_zero()) return x.sign | infinity;
  if (x.sign || x.is_nan()) return nan;
  if (!x.is_finite()) return 0;
  if (root_position(x) == 0) return power_of_two(-x.exponent / 2);
  return to_f32(interpolate(reciprocal_root_table, root_position(x)), -(x.exponent >> 1));
}

std::uint32_t square_root(std::uint32_t bits) {
  const Parts x(bits);
  if (x.is_zero()) return x.sign;
  if (x.sign || x.is_nan()) return nan;
  if (!x.is_finite()) return infinity;
  return to_f32(interpolate(square_root_table, root_position(x)), x.exponent >> 1);
}

std::uint32_t exp2(std::uint32_t bits) {
  const Parts x(bits);
  if (x.is_nan()) return nan;
  if (x.exponent >= 7) return x.sign ? 0 : infinity;
  auto fixed = static_cast<std::int32_t>(x.fixed_point(23));
  if (x.sign) fixed = fixed % binade == 0 ? -fixed : ~fixed;
  return to_f32(interpolate(exp2_table, fixed & (binade - 1)), fixed >> 23);
}

std::uint32_t log2(std::uint32_t bits) {
  const Parts x(bits);
  if (x.is_zero()) return sign_bit | infinity;
  if (x.sign || x.is_nan()) return nan;
  if (!x.is_finite()) return infinity;
  if (bits == one) return 0;
  const std::int64_t sum =
      (std::int64_t{x.exponent} << 36) + (interpolate(log2_table, x.fraction) >> 4);
  return sum < 0 ? sign_bit | to_f32(~sum, 4) : to_f32(sum, 4);
}

std::uint32_t tanh(std::uint32_t bits) {
  // Each binade from 2^-8 to 2^2 has its own rows.
  constexpr std::array<std::uint32_t, 12> first_row{0, 1, 2, 3, 5, 7, 11, 15, 19, 27, 43, 51};
  const Parts x(bits);
  if (x.is_nan()) return nan;
  if (x.exponent < -8) return bits;
  if (x.exponent > 2) return x.sign | one;
  const std::uint32_t first = first_row.at(x.exponent + 8);
  const std::uint32_t rows = first_row.at(x.exponent + 9) - first;
  const std::int64_t sum =
      interpolate(tanh_table, (first * segment_size) + (x.fraction * rows >> 6));
  return x.sign | to_f32(sum, std::min(0, x.exponent + 1));
}

std::uint32_t sine_of_turns(std::uint32_t bits) {
  const Parts x(bits);
  return x.is_finite() ? x.sign ^ sine_of_phase(x.fixed_point(25)) : nan;
}

std::uint32_t cosine_of_turns(std::uint32_t bits) {
  const Parts x(bits);
  return x.is_finite() ? sine_of_phase(x.fixed_point(25) + binade) : nan;
}

}  // namespace gridrun::ptx::arithmetic::special
