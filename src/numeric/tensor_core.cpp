#include "numeric/tensor_core.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

namespace gridrun::tensor {
namespace {

constexpr std::uint32_t infinity_bits = 0x7f800000;
constexpr std::uint32_t sign_bit = 1U << 31;

// value * 2^left, cut towards zero.
std::uint64_t shifted(std::uint64_t value, int left) {
  return left >= 0 ? value << left : value >> std::min(-left, 63);
}

// The f32 bits of total * 2^scale, cut towards zero.
std::uint32_t encode_sum(std::int64_t total, int scale, int result_bits) {
  if (total == 0) return 0;
  const std::uint32_t sign = total < 0 ? sign_bit : 0;
  const std::uint64_t size = std::abs(total);
  const int exponent = std::max(63 - std::countl_zero(size) + scale, -126);
  if (exponent > 127) return sign | infinity_bits;
  const std::uint64_t kept = shifted(size, scale - exponent + result_bits) << (23 - result_bits);
  if (kept == 0) return 0;
  return sign | (((exponent + 126) << 23) + static_cast<std::uint32_t>(kept));
}

// The result of a group in which some operand is not finite.
std::uint32_t add_non_finite(const Factor& sum, std::span<const Factor> a,
                             std::span<const Factor> b) {
  if (sum.kind == Factor::Kind::nan) return nan_bits;
  bool positive = !sum.finite() && !sum.negative;
  bool negative = !sum.finite() && sum.negative;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i].finite() && b[i].finite()) continue;
    if (a[i].kind == Factor::Kind::nan || b[i].kind == Factor::Kind::nan) return nan_bits;
    if (a[i].zero() || b[i].zero()) return nan_bits;
    (a[i].negative == b[i].negative ? positive : negative) = true;
  }
  if (positive && negative) return nan_bits;
  return infinity_bits | (negative ? sign_bit : 0);
}

std::uint32_t add_group(const Adder& adder, const Factor& sum, std::span<const Factor> a,
                        std::span<const Factor> b) {
  const auto exact = aligned_sum(adder, sum, a, b);
  if (!exact) return add_non_finite(sum, a, b);
  return encode_sum(exact->total, exact->scale, adder.result_bits);
}

// As f16s, e4m3's subnormals are normal.
Factor widened_to_f16(Factor factor) {
  while (factor.significand != 0 && factor.significand < 1U << 23 && factor.exponent > -14) {
    factor.significand *= 2;
    --factor.exponent;
  }
  return factor;
}

}  // namespace

const Chip* find_chip(int architecture) {
  const auto* const chip = std::ranges::find_if(chips, [=](const Chip& row) {
    return architecture != 0 && std::ranges::count(row.architectures, architecture) > 0;
  });
  return chip == chips.end() ? nullptr : chip;
}

Factor decode(std::uint32_t bits, const Format& format) {
  bits >>= format.ignored_bits;
  const std::uint32_t one = 1U << format.fraction_bits;
  const std::uint32_t highest_field = (1U << format.exponent_bits) - 1;
  const std::uint32_t fraction = bits & (one - 1);
  const std::uint32_t field = (bits >> format.fraction_bits) & highest_field;
  Factor factor{(field == 0 ? fraction : one + fraction) << (23 - format.fraction_bits),
                static_cast<std::int16_t>(std::max(static_cast<int>(field), 1) - format.bias()),
                ((bits >> (format.fraction_bits + format.exponent_bits)) & 1U) != 0};
  if (field == highest_field && (format.has_infinity || fraction == one - 1)) {
    factor.kind = fraction == 0 ? Factor::Kind::infinite : Factor::Kind::nan;
  }
  return factor;
}

std::optional<AlignedSum> aligned_sum(const Adder& adder, const Factor& sum,
                                      std::span<const Factor> a, std::span<const Factor> b) {
  if (!sum.finite()) return std::nullopt;
  int largest = sum.zero() ? adder.lowest_exponent : sum.exponent;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!a[i].finite() || !b[i].finite()) return std::nullopt;
    if (!a[i].zero() && !b[i].zero()) largest = std::max(largest, a[i].exponent + b[i].exponent);
  }
  const int scale = largest - adder.aligned_bits;
  const auto term = [scale](bool negative, std::uint64_t size, int exponent) {
    const auto cut = static_cast<std::int64_t>(size == 0 ? 0 : shifted(size, exponent - scale));
    return negative ? -cut : cut;
  };
  std::int64_t total = term(sum.negative, sum.significand, sum.exponent - 23);
  for (std::size_t i = 0; i < a.size(); ++i) {
    total +=
        term(a[i].negative != b[i].negative, std::uint64_t{a[i].significand} * b[i].significand,
             a[i].exponent + b[i].exponent - 46);
  }
  return AlignedSum{total, scale};
}

std::uint32_t chain(const Adder& adder, std::uint32_t sum, std::span<const Factor> a,
                    std::span<const Factor> b) {
  for (std::size_t first = 0; first < a.size(); first += adder.group) {
    const std::size_t count = std::min<std::size_t>(adder.group, a.size() - first);
    sum = add_group(adder, decode(sum, f32), a.subspan(first, count), b.subspan(first, count));
  }
  return sum;
}

std::uint32_t widened_fp8_mma(std::uint32_t sum, std::span<const Factor, 32> a,
                              std::span<const Factor, 32> b) {
  std::array<Factor, 32> left;
  std::array<Factor, 32> right;
  for (std::size_t i = 0; i < left.size(); ++i) {
    // The two instructions take alternate pairs of k.
    const std::size_t place = (i / 2 % 2 * 16) + (i / 4 * 2) + (i % 2);
    left[place] = widened_to_f16(a[i]);
    right[place] = widened_to_f16(b[i]);
  }
  const float total =
      std::bit_cast<float>(sum) + std::bit_cast<float>(chain(hopper.half, 0, left, right));
  return std::isnan(total) ? nan_bits : std::bit_cast<std::uint32_t>(total);
}

}  // namespace gridrun::tensor
