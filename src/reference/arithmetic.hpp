// What the CPU references share with each other. They share nothing with the kernels.
#pragma once

#include "numeric/element.hpp"

namespace gridrun {

// The type that a reference computes T in: unsigned for integers, so that they wrap.
template <class T>
using Computed = std::conditional_t<std::is_integral_v<T>, std::common_type_t<BitsOf<T>, unsigned>,
                                    decltype(to_wide(T{}))>;

template <class T>
Computed<T> computed(T element) {
  return static_cast<Computed<T>>(to_wide(element));
}

// Rounds a result to T, with any NaN as the positive quiet one.
template <class T>
T stored(Computed<T> value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value;
  } else if constexpr (std::is_same_v<T, Bool>) {
    return value != 0 ? 1 : 0;
  } else {
    return from_wide<T>(value);
  }
}

}  // namespace gridrun
