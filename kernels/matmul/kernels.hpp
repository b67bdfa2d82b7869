// The kernels that dispatch.cu chooses from, by GPU generation and dtype.
#pragma once

#include "kernels/matmul/plan.hpp"

namespace gridrun::matmul {

// Any GPU, dtype, shape and pitch.
LaunchShape launch_portable_cores(LaunchStream queue, const Product& product);

TileKernels ampere_cores_kernels(Dtype dtype);  // f32, i32
TileKernels ampere_f64_kernels();
TileKernels ampere_tensor_kernels(Dtype dtype);  // f16, bf16, tf32

TileKernels hopper_cores_kernels(Dtype dtype);  // f32, i32
TileKernels hopper_f64_kernels();
TileKernels hopper_half_kernels(Dtype dtype);  // f16, bf16
TileKernels hopper_tf32_kernels();
TileKernels hopper_byte_kernels(Dtype dtype);  // f8e4m3, f8e5m2, i8
TileKernels hopper_f16x3_kernels();            // after split_into_halves

}  // namespace gridrun::matmul
