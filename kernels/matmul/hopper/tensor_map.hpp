// How the host describes an array to the copy engine (TMA).
#pragma once

#include <cuda.h>

#include "kernels/matmul/product.hpp"
#include "kernels/matmul/tile_shape.cuh"
#include "numeric/dtype.hpp"

namespace gridrun::matmul {

// The copy engine then moves `operand` in boxes of the given size. Beyond its edges it loads zeros,
// and stores nothing.
CUtensorMap make_tensor_map(const Operand& operand, Dtype dtype, unsigned box_rows,
                            unsigned box_columns, BoxLayout layout);

}  // namespace gridrun::matmul
