// The Box-Muller transform from basic IEEE operations, so that it has the same bits everywhere.
// docs/job-files.md defines it step by step; any change here changes users' seeded inputs.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace gridrun::box_muller {

// A word's top 52 bits (all, of a 32-bit word) as a fraction in [0, 1).
template <class Word>
double fraction_of(Word word) {
  const std::uint64_t top = std::uint64_t{word} << (64 - (8 * sizeof(Word))) >> 12;
  return std::bit_cast<double>(top | 0x3ff0000000000000U) - 1;
}

// Horner's rule, unfused, over term(0) + term(1) x + ... + term(Terms - 1) x^(Terms - 1).
template <int Terms, double (*Term)(int)>
double series(double x) {
  static constexpr auto coefficients = [] {
    std::array<double, Terms> values{};
    for (int n = 0; n < Terms; ++n) values[n] = Term(n);
    return values;
  }();
  double sum = coefficients[Terms - 1];
#pragma GCC unroll 16
  for (int n = Terms - 2; n >= 0; --n) sum = (sum * x) + coefficients[n];
  return sum;
}

constexpr double factorial(int n) { return n == 0 ? 1 : n * factorial(n - 1); }
constexpr double atanh_term(int n) { return 1.0 / ((2 * n) + 1); }
constexpr double cosine_term(int n) { return (n % 2 == 0 ? 1 : -1) / factorial(2 * n); }
constexpr double sine_term(int n) { return (n % 2 == 0 ? 1 : -1) / factorial((2 * n) + 1); }

// For x = m 2^e with m in [0.75, 1.5): e ln 2 + 2 atanh((m - 1) / (m + 1)).
inline double logarithm(double x) {
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const std::uint64_t biased = (bits + (std::uint64_t{1} << 51)) >> 52;
  const auto m = std::bit_cast<double>(bits - ((biased - 1023) << 52));
  const double e = std::bit_cast<double>(biased | 0x4330000000000000U) - (0x1p52 + 1023);
  const double s = (m - 1) / (m + 1);
  return (e * std::numbers::ln2) + (2 * s * series<12, atanh_term>(s * s));
}

}  // namespace gridrun::box_muller

namespace gridrun {

// Words 2j and 2j + 1 give scores 2j and 2j + 1.
template <class Word, std::size_t Count>
void standard_normals(const std::array<Word, Count>& words, std::array<double, Count>& scores) {
  using namespace box_muller;
#pragma omp simd
  for (std::size_t pair = 0; pair < Count / 2; ++pair) {
    const double radius = std::sqrt(0 - (2 * logarithm(1 - fraction_of(words[2 * pair]))));
    // The series converge fast on half the angle; the double-angle formulas give the whole circle.
    const double half = (fraction_of(words[(2 * pair) + 1]) - 0.5) * std::numbers::pi;
    const double sine = half * series<11, sine_term>(half * half);
    const double cosine = series<11, cosine_term>(half * half);
    scores[2 * pair] = radius * ((cosine - sine) * (cosine + sine));
    scores[(2 * pair) + 1] = radius * (2 * sine * cosine);
  }
}

}  // namespace gridrun
