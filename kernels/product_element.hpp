// What matmul's c holds for each type of input, unless it is asked for the f32 sums.
#pragma once

#include <cstdint>
#include <type_traits>

#include "numeric/dtype.hpp"

namespace gridrun {

template <class T>
using ProductElement =
    std::conditional_t<is_fp8<T>, Bf16, std::conditional_t<std::is_integral_v<T>, std::int32_t, T>>;

constexpr Dtype product_dtype(Dtype inputs) {
  if (is_integer(inputs)) return Dtype::i32;
  return size_of(inputs) == 1 ? Dtype::bf16 : stored_as(inputs);
}

}  // namespace gridrun
