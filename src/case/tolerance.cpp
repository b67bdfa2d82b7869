#include "case/tolerance.hpp"

#include <algorithm>
#include <array>

namespace gridrun {

std::string_view name_of(Rule rule) {
  return std::array{"bits", "bound", "tolerance"}.at(static_cast<std::size_t>(rule));
}

double distance(const Number& left, const Number& right) {
  return std::abs(left.is_integer() && right.is_integer()
                      ? static_cast<double>(left.integer() - right.integer())
                      : left.real() - right.real());
}

double error_ratio(const Number& got, const Number& want, double allowed) {
  if (!std::isfinite(got.real()) || !std::isfinite(want.real())) {
    const bool same = std::isnan(want.real()) ? std::isnan(got.real()) : got.real() == want.real();
    return same ? 0 : HUGE_VAL;
  }
  const double error = distance(got, want);
  if (error == 0) return 0;
  // Decided by the comparison, which the division's rounding must not overturn.
  return error <= allowed ? std::min(1.0, error / allowed)
                          : std::max(error / allowed, std::nextafter(1.0, 2.0));
}

}  // namespace gridrun
