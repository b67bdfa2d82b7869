// The tf32 product by wgmma. In tf32 it reads shared memory only along k, and the rows of b run
// along n. So the kernel computes each tile transposed: b is the left operand, which may come from
// registers, and a is the right one as it lies. Each consumer warp takes 16 columns of the tile.

#include "kernels/matmul/hopper/launch_pipeline.cuh"
#include "kernels/matmul/hopper/wgmma.cuh"

namespace gridrun::matmul {
namespace {

constexpr unsigned product_k = 8;

// The first of this lane's two columns of the tile. Any order would do; in this one the lanes
// that load together are four packets apart, and meet no bank twice.
__device__ unsigned own_column() {
  const unsigned warp = threadIdx.x / 32;
  const unsigned group = threadIdx.x % 32 / 4;
  const unsigned packet = group / 2 % 2 * 4 + warp % 2 * 2 + group / 4;
  return warp / 2 * 32 + packet * 4 + group % 2 * 2;
}

// Where in a stage's b this lane finds its two columns of row `k`.
template <class Shape>
__device__ unsigned own_offset(unsigned k) {
  const unsigned column = own_column();
  return swizzled_offset<float>(column / 32 * Shape::k + k, column % 32);
}

__device__ void load_fragment(std::uint32_t (&fragment)[4], const void* b,
                              const unsigned (&offsets)[2], unsigned first_k) {
#pragma unroll
  for (unsigned i = 0; i < 2; ++i) {
    const uint2 pair = at_offset<uint2>(b, offsets[i], first_k * swizzled_row_bytes);
    fragment[2 * i] = pair.x;
    fragment[2 * i + 1] = pair.y;
  }
}

template <class Shape>
__global__ void __launch_bounds__(pipeline_threads<Shape>, 1)
    multiply_tf32(const __grid_constant__ PipelineArguments arguments) {
  run_pipeline<Shape, ReadBy::loads_for_wgmma>(arguments, [&](auto& reader) {
    constexpr unsigned products = Shape::k / product_k;
    const unsigned offsets[] = {computed_once(own_offset<Shape>(threadIdx.x % 4)),
                                computed_once(own_offset<Shape>(threadIdx.x % 4 + 4))};
    float sums[Shape::m / 2] = {};
    for_each_work<Shape>(arguments, [&](const Work& work) {
      if (work.resumes) resume_sums<Shape>(reader, sums);
#pragma unroll 1
      for (unsigned step = 0; step < work.steps; ++step) {
        const auto& stage = reader.acquire();
        std::uint32_t fragments[products][4];
#pragma unroll
        for (unsigned i = 0; i < products; ++i) {
          load_fragment(fragments[i], stage.b, offsets, i * product_k);
        }
        begin_products();
#pragma unroll
        for (unsigned i = 0; i < products; ++i) {
          start_tf32_product(
              sums, fragments[i],
              advance_operand(describe_operand(stage.a), Shape::offset_in_a(i * product_k)),
              work.resumes || step > 0 || i > 0);
        }
        commit_products();
        // The other warpgroup keeps the tensor cores busy until the next fragments are loaded.
        wait_for_products<0>();
        reader.release();
      }
      pin_sums(sums);
      if (work.hands_over) return arguments.handover.give<Shape>(sums);
      const TilePosition corner = work.tile.moved(threadIdx.x % 4 * 2, own_column());
      write_clipped<float, 2>(arguments.product, corner, [&](const auto& writer) {
#pragma unroll
        for (unsigned i = 0; i < Shape::m / 4; ++i) {
          const float* four = &sums[i / 2 * 4];
          writer.store(i / 2 * 8 + i % 2, 0, {four[i % 2], four[i % 2 + 2]});
        }
      });
    });
  });
}

template <unsigned M, unsigned N, unsigned Depth>
constexpr TileKernel tf32_kernel(TileCost cost) {
  using Shape = TileShape<float, M, N, 1, N / 16, Depth>;
  return pipeline_kernel<Shape, multiply_tf32<Shape>>(cost, Cooperation::last_round_and_clusters);
}

constexpr TileKernel kernels[] = {
    tf32_kernel<256, 128, 1>({546, 3150}), tf32_kernel<128, 128, 1>({338, 1600}),
    tf32_kernel<64, 128, 2>({397, 880}),   tf32_kernel<64, 64, 2>({303, 450}),
    tf32_kernel<32, 64, 2>({227, 290}),
};

}  // namespace

TileKernels hopper_tf32_kernels() { return kernels; }

}  // namespace gridrun::matmul
