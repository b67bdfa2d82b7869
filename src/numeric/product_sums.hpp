// The sums of a matrix product in each order that matmul defines: the fma chain or a chip's tensor
// cores, over all of k or over ranges of it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "numeric/cpu_product.hpp"
#include "numeric/tensor_core.hpp"

namespace gridrun {

struct Summation {
  // Whose tensor cores multiply. They read f32 operands as tf32, unless the dtype is f16x3, which
  // only Hopper has. Null means the fma chain.
  const tensor::Chip* chip = nullptr;
  std::uint64_t chain_length = 0;  // as in tensor::Product
  // Where each range of k but the first starts. Ranges are summed apart, then added in rising
  // order.
  std::vector<std::uint64_t> splits;
  bool magnitudes = false;  // sum as cpu_magnitude_product does
};

// gridrun's own fp8 kernel starts a new chain this often.
inline constexpr std::uint64_t fp8_chain_length = 128;

// Whether that chip's tensor cores take this dtype, as far as the table of chips knows.
bool has_model(const tensor::Chip& chip, Dtype dtype);

// Writes all of c [m, n] in the accumulator's dtype, on all cores. No sum is -0, and a NaN is the
// positive quiet one.
void sum_products(const ProductOperands& operands, const Summation& summation, void* c);

// The memory that this takes besides c.
std::uint64_t working_bytes(const ProductOperands& operands, const Summation& summation);

// The same for some indices of c, by the plain definitions. They share no code with the blocked and
// vector products, and so can check them.
void sum_products_at(const ProductOperands& operands, const Summation& summation,
                     std::span<const std::uint64_t> indices, void* sums);

}  // namespace gridrun
