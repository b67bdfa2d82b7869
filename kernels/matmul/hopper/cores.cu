// Hopper's f32 and i32 kernels.

#include "kernels/matmul/core_tile.cuh"
#include "kernels/matmul/hopper/launch_pipeline.cuh"

namespace gridrun::matmul {
namespace {

constexpr TileKernel f32_kernels[] = {
    register_kernel<CoreTile<float, 256, 128, 4, 2>>({5050, 5500}),
    register_kernel<CoreTile<float, 128, 128, 2, 4>>({2700, 2900}),
    register_kernel<CoreTile<float, 128, 64, 4, 2>>({1410, 1500}),
    register_kernel<CoreTile<float, 64, 64, 2, 2>>({785, 700}),
    register_kernel<CoreTile<float, 32, 64, 1, 4>>({450, 380}),
    register_kernel<CoreTile<float, 32, 32, 2, 2>>({314, 200}),
    register_kernel<CoreTile<float, 16, 64, 1, 4>>({312, 220}),
};

// Unsigned arithmetic wraps, and gives the same bits.
constexpr TileKernel i32_kernels[] = {
    register_kernel<CoreTile<std::uint32_t, 256, 128, 4, 2>>({9000, 5500}),
    register_kernel<CoreTile<std::uint32_t, 128, 64, 4, 2>>({2350, 1500}),
    register_kernel<CoreTile<std::uint32_t, 32, 64, 1, 4>>({650, 380}),
};

}  // namespace

TileKernels hopper_cores_kernels(Dtype dtype) {
  return dtype == Dtype::i32 ? TileKernels(i32_kernels) : f32_kernels;
}

}  // namespace gridrun::matmul
