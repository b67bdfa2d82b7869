// Hopper's f64 kernels.

#include "kernels/matmul/f64_tile.cuh"
#include "kernels/matmul/hopper/launch_pipeline.cuh"

namespace gridrun::matmul {
namespace {

// The smaller tiles read shared memory more often, which under the power cap costs clock speed.
constexpr TileKernel kernels[] = {
    register_kernel<F64Tile<128, 128, 2, 4, 2>>({2120, 2700}),
    register_kernel<F64Tile<128, 64, 4, 2, 2>>({1110, 1500}),
    register_kernel<F64Tile<64, 64, 2, 4, 2>>({570, 760}),
    register_kernel<F64Tile<32, 64, 2, 4, 2>>({295, 530}),
    register_kernel<F64Tile<32, 32, 2, 2, 2>>({205, 280}),
    register_kernel<F64Tile<16, 64, 1, 4, 2>>({212, 280}),
};

}  // namespace

TileKernels hopper_f64_kernels() { return kernels; }

}  // namespace gridrun::matmul
