// How far a result may lie from the wanted value, and the rules that an output can be held to.
#pragma once

#include <cstdint>
#include <string_view>

#include "numeric/number.hpp"

namespace gridrun {

// From the strongest to the weakest.
enum class Rule : std::uint8_t {
  bits,
  bound,  // on the rounding errors of the operation
  tolerance,
};
std::string_view name_of(Rule rule);

// |got - want| <= atol + rtol * |want| + ulp units in want's last place
struct Tolerance {
  double rtol = 0;
  double atol = 0;
  double ulp = 0;
  // For an in-place output: rtol is of what it changed by, and one more unit is allowed.
  bool of_change = false;
};

// The error over the error allowed: 0 is equal, and up to 1 passes. NaN matches only NaN, and an
// infinity only itself.
double error_ratio(const Number& got, const Number& want, double allowed);

// Exact for integers of any size, up to the rounding of the result.
double distance(const Number& left, const Number& right);

}  // namespace gridrun
