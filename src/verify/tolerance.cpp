#include "verify/tolerance.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace gridrun {
namespace {

struct SquareSum {
  long double squares = 0;  // whose range holds the square of any f64
  std::uint64_t count = 0;

  void add(long double value) {
    if (!std::isfinite(value)) return;
    squares += value * value;
    ++count;
  }
  void add(const SquareSum& other) {
    squares += other.squares;
    count += other.count;
  }
  [[nodiscard]] double root_mean() const {
    return count == 0 ? 0 : static_cast<double>(std::sqrt(squares / count));
  }
};

// By the exponent field of each value as an f64. Zeros come first.
using Binades = std::vector<SquareSum>;

SquareSum total_of(std::span<const SquareSum> binades) {
  SquareSum total;
  for (const SquareSum& binade : binades) total.add(binade);
  return total;
}

// How many binades are left without the largest values, if those are a group of sentinels: large,
// all of about one size, and far above a fair number of others.
std::optional<std::size_t> without_top_group(std::span<const SquareSum> binades) {
  constexpr double least_sentinel = 1000;
  constexpr std::size_t least_gap = 5;
  constexpr std::uint64_t least_others = 8;
  std::size_t end = binades.size();
  while (end > 0 && binades[end - 1].count == 0) --end;
  if (end < least_gap + 2) return std::nullopt;
  const std::size_t start = binades[end - 2].count > 0 ? end - 2 : end - 1;
  const double group = total_of(binades.subspan(start, end - start)).root_mean();
  const SquareSum others = total_of(binades.first(start - least_gap));
  if (group < least_sentinel || others.count < least_others ||
      total_of(binades.subspan(start - least_gap, least_gap)).count > 0) {
    return std::nullopt;
  }
  // Beside the peak of a spectrum, or the diagonal of a x inverse(a), the others are only the
  // rounding noise of the large values, and need their tolerance.
  const bool is_noise = group < 1e8 && others.root_mean() < std::min(0.1, group * 0x1p-18);
  return is_noise ? std::nullopt : std::optional(start);
}

}  // namespace

double unit_in_last_place(Dtype dtype, double value) {
  return visit_dtype(dtype, [&]<class T>(T) -> double {
    if constexpr (std::is_integral_v<T>) {
      return 1;
    } else {
      const BitsOf<T> bits = bits_of(round_to<T>(std::abs(value)));
      const auto at = [&](int step) {
        return to_double(std::bit_cast<T>(static_cast<BitsOf<T>>(bits + step)));
      };
      return std::isfinite(at(1)) ? at(1) - at(0) : at(0) - at(-1);
    }
  });
}

double allowed_error(const Tolerance& tolerance, Dtype dtype, const Number& want, double before) {
  const bool of_change = tolerance.of_change && std::isfinite(before);
  const double units = tolerance.ulp + (tolerance.of_change && !is_integer(dtype) ? 1 : 0);
  return tolerance.atol + (tolerance.rtol * std::abs(want.real() - (of_change ? before : 0))) +
         (units > 0 ? units * unit_in_last_place(dtype, want.real()) : 0);
}

Tolerance default_tolerance(const HostArray& wanted, Sentinels sentinels) {
  SquareSum all;
  Binades binades(2047);
  visit_dtype(wanted.dtype(), [&]<class T>(T) {
    for (const T element : elements_of<T>(wanted.bytes())) {
      const double value = to_double(element);
      all.add(value);
      if (std::isfinite(value)) binades[(bits_of(value) >> 52) & 0x7ffU].add(value);
    }
  });
  while (sentinels == Sentinels::left_out) {
    const std::optional<std::size_t> kept = without_top_group(binades);
    if (!kept) break;
    binades.resize(*kept);
    all = total_of(binades);
  }
  const double rtol = info_of(wanted.dtype()).rtol;
  return {rtol, rtol * all.root_mean()};
}

Tolerance default_change_tolerance(const HostArray& wanted, const HostArray& before) {
  SquareSum changes;
  for (std::uint64_t i = 0; i < element_count(wanted.shape()); ++i) {
    changes.add(wanted.at(i).real() - before.at(i).real());
  }
  const double rtol = info_of(wanted.dtype()).rtol;
  return {.rtol = rtol, .atol = rtol * changes.root_mean(), .of_change = true};
}

}  // namespace gridrun
