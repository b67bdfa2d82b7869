// What the host has to know of matmul's kernels, with or without CUDA.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "numeric/dtype.hpp"

namespace gridrun {

// What c holds for inputs of type T, unless it is asked for the f32 sums.
template <class T>
using ProductElement =
    std::conditional_t<is_fp8<T>, Bf16, std::conditional_t<std::is_integral_v<T>, std::int32_t, T>>;

constexpr Dtype product_dtype(Dtype inputs) {
  if (is_integer(inputs)) return Dtype::i32;
  return size_of(inputs) == 1 ? Dtype::bf16 : stored_as(inputs);
}

// Whether the kernels that work in tiles take this product. The portable one takes the rest.
constexpr bool suits_tiles(Dtype dtype, std::uint64_t m, std::uint64_t n, std::uint64_t k) {
  // They need rows on 16-byte boundaries, and aligning shorter rows could take 16 times their
  // memory.
  return std::min(n, k) >= 16 / size_of(dtype) && std::max({m, n, k}) <= std::uint64_t{1} << 30;
}

}  // namespace gridrun
