// The f32, i32 and f64 kernels for GPUs from sm_80 on, other than Hopper.

#include "kernels/matmul/ampere/pipeline.cuh"
#include "kernels/matmul/core_tile.cuh"
#include "kernels/matmul/f64_tile.cuh"

namespace gridrun::matmul {
namespace {

template <class T>
constexpr TileKernel core_kernels[] = {
    copying_kernel<CoreTile<T, 128, 128, 2, 2>>({2570, 4000}),
    copying_kernel<CoreTile<T, 64, 64, 2, 2>>({760, 600}),
};

constexpr TileKernel f64_kernels[] = {
    copying_kernel<F64Tile<128, 128, 2, 4>>({2200, 4000}),
    copying_kernel<F64Tile<64, 64, 2, 2>>({570, 1000}),
};

}  // namespace

// Unsigned arithmetic wraps, and gives the same bits.
TileKernels ampere_cores_kernels(Dtype dtype) {
  return dtype == Dtype::i32 ? core_kernels<std::uint32_t> : core_kernels<float>;
}

TileKernels ampere_f64_kernels() { return f64_kernels; }

}  // namespace gridrun::matmul
