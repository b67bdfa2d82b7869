// The error that a tolerance allows, and the tolerance that a job gets when it names none.
#pragma once

#include "array/host_array.hpp"
#include "case/tolerance.hpp"

namespace gridrun {

// `before` is what an in-place output held, for a tolerance that is relative to the change.
double allowed_error(const Tolerance& tolerance, Dtype dtype, const Number& want, double before);

// The distance from `value` to the next larger magnitude that `dtype` has; 1 for integers.
double unit_in_last_place(Dtype dtype, double value);

enum class Sentinels : std::uint8_t { counted, left_out };

// The dtype's rtol, with an atol of rtol times the root mean square of the finite values.
// Sentinels are values such as a mask's -1e9, which would raise that far above the real ones.
Tolerance default_tolerance(const HostArray& wanted, Sentinels sentinels);
// The same for what an in-place output changed by.
Tolerance default_change_tolerance(const HostArray& wanted, const HostArray& before);

}  // namespace gridrun
