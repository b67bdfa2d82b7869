// One element of a matrix instruction's result: c + a[0] b[0] + a[1] b[1] + ...
#pragma once

#include <span>

#include "numeric/tensor_core.hpp"
#include "ptx/arithmetic/form.hpp"

namespace gridrun::ptx::matrix {

using arithmetic::Bits;
using Factors = std::span<const tensor::Factor>;

tensor::Format tensor_format(const arithmetic::Type& type);

// On the tensor cores, `group` products at a time. c and the result are f32 or f16, as `sum` says.
Bits tensor_dot(Factors a, Factors b, Bits c, arithmetic::FloatFormat sum, int group);

// Hopper has no mma for fp8. It chains two for f16 from zero, over alternate pairs of k, and then
// adds c. The factors are widened to f16 already.
Bits widened_dot(Factors a, Factors b, Bits c, arithmetic::FloatFormat sum);

// mma.m8n8k4 on f16 runs as ordinary f32 arithmetic, in an order that depends on the type that the
// result will have. Here all values are f32.
Bits four_term_dot(std::span<const Bits> a, std::span<const Bits> b, Bits c,
                   arithmetic::FloatFormat result);

Bits f64_dot(std::span<const Bits> a, std::span<const Bits> b, Bits c,
             arithmetic::Rounding rounding);

// To the nearest.
Bits converted(Bits bits, arithmetic::FloatFormat from, arithmetic::FloatFormat to);

}  // namespace gridrun::ptx::matrix
