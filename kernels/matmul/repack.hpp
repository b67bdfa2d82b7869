// Copying a and b into aligned rows, for the kernels that need them.
#pragma once

#include <cstdint>

#include "kernels/launch_stream.hpp"
#include "kernels/matmul/product.hpp"

namespace gridrun::matmul {

// The bytes from one row of `operand` to the next, after align_rows.
std::uint64_t aligned_row_bytes(const Operand& operand, Dtype dtype);

// The workspace that align_rows needs: 0 if the rows of a and b are aligned already.
std::uint64_t repacked_bytes(const Product& product);

// The same product with every row of a and b on a 16-byte boundary, which may take copying them
// into `workspace`. What lies between the end of a row and the next is unspecified.
Product align_rows(LaunchStream queue, const Product& product, void* workspace);

}  // namespace gridrun::matmul
