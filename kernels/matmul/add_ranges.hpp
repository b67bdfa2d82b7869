// The second half of a product with split_k: adding up the sums of its ranges of k.
#pragma once

#include <cstdint>

#include "kernels/launch_stream.hpp"
#include "kernels/matmul/product.hpp"

namespace gridrun::matmul {

// The memory for the sums of all ranges: 0 if there is only one.
std::uint64_t range_sums_bytes(const Product& product);

// Adds `sums` [ranges, m, n] in rising order, into the c [m, n] of `product`.
void add_ranges(LaunchStream queue, const Product& product, const void* sums);

}  // namespace gridrun::matmul
