#include "verify/expectation.hpp"

#include <algorithm>
#include <numeric>

#include "array/generators.hpp"

namespace gridrun {

double excess_over(const Tolerance& tolerance, const Number& got, const Number& want) {
  if (!std::isfinite(got.real()) || !std::isfinite(want.real())) {
    const bool same = std::isnan(want.real()) ? std::isnan(got.real()) : got.real() == want.real();
    return same ? 0 : HUGE_VAL;
  }
  const double error =
      std::abs(got.is_integer() ? static_cast<double>(got.integer() - want.integer())
                                : got.real() - want.real());
  const double allowed = tolerance.atol + (tolerance.rtol * std::abs(want.real()));
  // Decided by the comparison, which the division's rounding must not overturn.
  return error <= allowed ? 0 : std::max(error / allowed, std::nextafter(1.0, 2.0));
}

Expectation::Excess within(const Tolerance& tolerance) {
  return [tolerance](std::uint64_t, const Number& got, const Number& want) {
    return excess_over(tolerance, got, want);
  };
}

Expectation expect_source(SharedSource wanted) {
  return {.fill = [wanted = std::move(wanted)](std::uint64_t first, std::span<const ConstBytes>,
                                               Bytes want) { wanted->read(first, want); },
          .random_access = true};
}

Tolerance default_tolerance(Dtype dtype, ConstBytes wanted) {
  if (is_integer(dtype)) return {};
  const double rtol = info_of(stored_as(dtype)).rtol;
  long double squares = 0;  // whose range holds the square of any f64
  std::uint64_t finite = 0;
  visit_dtype(dtype, [&]<class T>(T) {
    for (const T element : elements_of<T>(wanted)) {
      const long double value = to_double(element);
      if (!std::isfinite(value)) continue;
      squares += value * value;
      ++finite;
    }
  });
  return {rtol, finite == 0 ? 0 : rtol * static_cast<double>(std::sqrt(squares / finite))};
}

std::vector<std::uint64_t> sample_positions(const Shape& shape, std::uint64_t seed) {
  constexpr std::uint64_t seeded = 4096;
  constexpr std::uint64_t per_edge = 256;
  const std::uint64_t count = element_count(shape);
  std::vector<std::uint64_t> positions(std::min(count, seeded));
  if (count <= seeded) {
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }
  uniform_source(Dtype::i64, seeded_bits(seed, "(sample)"), Number(0), Number(count))
      ->read(0, std::as_writable_bytes(std::span(positions)));
  const std::uint64_t columns = shape.back();
  const std::uint64_t last_row = (count / columns) - 1;
  for (std::uint64_t step = 0; step < per_edge; ++step) {
    const std::uint64_t column = (columns - 1) * step / (per_edge - 1);
    const std::uint64_t row = last_row * step / (per_edge - 1);
    positions.insert(positions.end(),
                     {step, count - 1 - step, column, (last_row * columns) + column, row * columns,
                      (row * columns) + columns - 1});
  }
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  return positions;
}

}  // namespace gridrun
