#pragma once

#include <cuda.h>

#include "kernels/matmul/product.hpp"
#include "numeric/dtype.hpp"

namespace gridrun::matmul {

// How a box lies in shared memory. Swizzled, packet p of row r lies at p ^ (r % 8), so that a
// column of packets spreads over all banks.
enum class BoxLayout : std::uint8_t { plain, swizzled };
inline constexpr unsigned swizzled_row_bytes = 128;

// Describes `operand` to the copy engine (TMA), which then loads it in boxes of the given size,
// with zeros beyond its edges.
CUtensorMap make_tensor_map(const Operand& operand, Dtype dtype, unsigned box_rows,
                            unsigned box_columns, BoxLayout layout);

}  // namespace gridrun::matmul
