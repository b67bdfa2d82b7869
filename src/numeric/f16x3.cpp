#include "numeric/f16x3.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "numeric/tensor_packing.hpp"

namespace gridrun::tensor {
namespace {

constexpr std::uint64_t stretch = SplitOperands::stretch;

// Where the f16s of the stretch that starts at or after `k` start.
std::uint64_t tripled(std::uint64_t k) { return ceil_div(k, stretch) * stretch * 3; }

const float* f32_row(const Matrix& matrix, std::uint64_t row) {
  return static_cast<const float*>(matrix.data) + (row * matrix.pitch);
}

float larger_finite(float largest, float value) {
  return std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
}

// The power of two that brings `largest` into [2^14, 2^15).
int shift_for(float largest) { return largest == 0 ? 0 : 14 - std::ilogb(largest); }

// Rounds once, since a double holds the exact result.
float times_power_of_two(float value, int exponent) {
  const auto power = std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
  return static_cast<float>(value * power);
}

struct HighAndLow {
  F16 high;
  F16 low;
};

// An infinity or NaN goes in the low part, and so meets only high parts. Those are finite, have
// their value's sign, and are zero only for a zero: so the product is the one that IEEE gives.
HighAndLow split_value(float value, int shift) {
  const float scaled = times_power_of_two(value, shift);
  const float size = std::isfinite(value) ? std::max(std::abs(scaled), 0x1p-24F) : 1;
  const F16 high = to_f16(value == 0 ? 0 : std::copysign(size, value));
  return {high, to_f16(scaled - to_float(high))};
}

std::vector<int> shifts_of_columns(const Matrix& b, std::uint64_t n, std::uint64_t k) {
  std::vector<float> largest(n);
  for (std::uint64_t i = 0; i < k; ++i) {
    std::ranges::transform(largest, std::span(f32_row(b, i), n), largest.begin(), larger_finite);
  }
  std::vector<int> shifts(n);
  std::ranges::transform(largest, shifts.begin(), shift_for);
  return shifts;
}

}  // namespace

SplitOperands::SplitOperands(const Matrix& a, const Matrix& b, std::uint64_t m, std::uint64_t n,
                             std::uint64_t k)
    : depth_(tripled(k)),
      row_shifts_(m),
      column_shifts_(shifts_of_columns(b, n, k)),
      a_(m * depth_),
      b_(depth_ * n) {
  const auto place_of = [](std::uint64_t i) { return tripled(i - (i % stretch)) + (i % stretch); };
  for_each_row(m, k, [&](std::uint64_t row) {
    const float* const values = f32_row(a, row);
    row_shifts_[row] = shift_for(std::accumulate(values, values + k, 0.0F, larger_finite));
    for (std::uint64_t i = 0; i < k; ++i) {
      const auto [high, low] = split_value(values[i], row_shifts_[row]);
      F16* const first = &a_[(row * depth_) + place_of(i)];
      first[0] = low;
      first[stretch] = first[2 * stretch] = high;
    }
  });
  for_each_row(k, n, [&](std::uint64_t i) {
    for (std::uint64_t column = 0; column < n; ++column) {
      const auto [high, low] = split_value(f32_row(b, i)[column], column_shifts_[column]);
      F16* const first = &b_[(place_of(i) * n) + column];
      first[0] = first[2 * stretch * n] = high;
      first[stretch * n] = low;
    }
  });
}

std::uint64_t SplitOperands::bytes(std::uint64_t m, std::uint64_t n, std::uint64_t k) {
  return (m + n) * ((tripled(k) * sizeof(F16)) + sizeof(int));
}

Product SplitOperands::product(std::uint64_t begin, std::uint64_t end) const {
  const std::uint64_t n = column_shifts_.size();
  return {.format = f16,
          .adder = hopper.half,
          .a = {a_.data() + tripled(begin), depth_},
          .b = {b_.data() + (tripled(begin) * n), n},
          .m = row_shifts_.size(),
          .n = n,
          .k = tripled(end) - tripled(begin),
          .chain_length = 3 * stretch};
}

float SplitOperands::unscaled(float sum, std::uint64_t row, std::uint64_t column) const {
  return times_power_of_two(sum, -row_shifts_[row] - column_shifts_[column]);
}

}  // namespace gridrun::tensor
