// The reference for c [m, n] = a [m, k] x b [k, n]. The buffers are a, b and c, in that order.
#pragma once

#include "case/reference.hpp"
#include "numeric/product_sums.hpp"

namespace gridrun {

// What is known of how a kernel sums on one device.
struct MatmulOrder {
  // Whose tensor cores it uses. A proved model is the reference; another is tried beside the bound.
  const tensor::Chip* chip = nullptr;
  std::uint64_t chain_length = 0;  // as in Summation
  // Without a chip: whether it follows the fma chain. If not, only the bound holds.
  bool follows_chain = false;
  bool stores_raw_nans = false;  // with all bits set but the sign, as tensor cores make them
};

struct MatmulCheck {
  Dtype dtype = Dtype::f32;  // of a and b
  std::uint64_t m = 0;
  std::uint64_t n = 0;
  std::uint64_t k = 0;
  std::vector<std::uint64_t> splits;  // as in Summation
  // Empty if every device follows the fma chain.
  std::function<MatmulOrder(const DeviceInfo&)> order;
  // The rows and columns of c that one block computes. Empty, or giving nothing, if unknown.
  std::function<Shape(const DeviceInfo&)> tile;
};

SharedReference matmul_reference(const MatmulCheck& check);

}  // namespace gridrun
