// The first step of f16x3 (docs/operations.md): scaling a and b, and splitting each value into a
// low and a high f16. The pairs take the room of the f32s, so the pipeline loads them as such.
#pragma once

#include <cstdint>

#include "kernels/launch_stream.hpp"
#include "kernels/matmul/product.hpp"

namespace gridrun::matmul {

// A row of a has 32 low parts and then their high parts, and so on: one step of k in each piece.
inline constexpr unsigned split_a_piece = 32;
// A row of b has 64 and 64. Within each 16, the even columns come before the odd ones.
inline constexpr unsigned split_b_piece = 64;

// The workspace that split_into_halves needs.
std::uint64_t split_bytes(const Product& product);

// The same product, with split operands in `workspace`. Their pitches are whole pieces, which are
// padded with zeros.
Product split_into_halves(LaunchStream queue, const Product& product, void* workspace);

// Behind a split operand lies one int for each row of a or column of b: the exponent of its largest
// finite value, less this, which no f32 reaches.
inline constexpr int least_exponent = -150;

GRIDRUN_HOST_DEVICE inline const int* exponents_behind(const Operand& split) {
  return static_cast<const int*>(split.data) + (split.rows * split.pitch);
}

// The power of two by which that row or column was scaled, into [2^14, 2^15).
GRIDRUN_HOST_DEVICE inline int shift_for(int stored_exponent) {
  return 14 - (stored_exponent + least_exponent);
}

#ifdef __CUDACC__
// value * 2^exponent, rounded once. An f32 cannot hold every such power, so it takes two factors.
// Where the first rounds, the result is 0 in any case.
__device__ inline float times_power_of_two(float value, int exponent) {
  const auto power = [](int of) { return __int_as_float((of + 127) << 23); };
  const int last = max(-126, min(exponent, 127));
  return value * power(max(-126, exponent - last)) * power(last);
}
#endif

}  // namespace gridrun::matmul
