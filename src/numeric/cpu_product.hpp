// The blocked matrix product on the CPU, with its order of sums fixed.
#pragma once

#include <cstdint>

#include "numeric/dtype.hpp"

namespace gridrun {

// Row-major matrices on the host: a [m, k] and b [k, n], both of `dtype`.
struct ProductOperands {
  Dtype dtype = Dtype::f32;  // a float, i32 or i8
  const void* a = nullptr;
  const void* b = nullptr;
  std::uint64_t m = 0;
  std::uint64_t n = 0;
  std::uint64_t k = 0;
  std::uint64_t a_pitch = k;  // from one row of a to the next; b is packed
};

// f32 for the narrower floats and i32 for i8, else the operands' own dtype.
constexpr Dtype accumulator_dtype(Dtype operands) {
  if (size_of(operands) >= 4) return stored_as(operands);
  return is_integer(operands) ? Dtype::i32 : Dtype::f32;
}

// Writes c [m, n] in the accumulator's dtype, on all cores. Each element is the chain
// s = fma(a[i][k], b[k][j], s) from +0 in rising k, then s + 0; a NaN is the positive quiet one.
// Integers wrap.
void cpu_product(const ProductOperands& operands, void* c);

// The same chain over the operands' magnitudes, each non-zero one raised to at least the
// accumulator's least normal value. It scales the error bound. Floats only.
void cpu_magnitude_product(const ProductOperands& operands, void* c);

}  // namespace gridrun
