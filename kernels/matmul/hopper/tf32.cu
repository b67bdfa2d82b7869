// The tf32 product by wgmma. In tf32 it reads shared memory only along k, and the rows of b run
// along n. So the kernel computes each tile transposed: b is the left operand, which may come from
// registers, and a is the right one as it lies. Each consumer warp takes 16 columns of the tile.

#include "kernels/matmul/hopper/launch_pipeline.cuh"
#include "kernels/matmul/hopper/wgmma.cuh"

namespace gridrun::matmul {
namespace {

constexpr unsigned product_k = 8;
constexpr unsigned tile_columns = 16 * consumer_warps;

// The first of this lane's two columns of the tile. Any order would do; in this one the lanes
// that load together are four packets apart, and meet no bank twice.
__device__ unsigned own_column() {
  const unsigned warp = threadIdx.x / 32;
  const unsigned group = threadIdx.x % 32 / 4;
  const unsigned packet = group / 2 % 2 * 4 + warp % 2 * 2 + group / 4;
  return warp / 2 * 32 + packet * 4 + group % 2 * 2;
}

// Where in a stage's b this lane finds its two columns of row `k`.
__device__ unsigned own_offset(unsigned k) {
  const unsigned column = own_column();
  return swizzled_offset<float>(column / 32 * 32 + k, column % 32);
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
__global__ void __launch_bounds__(pipeline_threads, 1) __cluster_dims__(Shape::cluster_blocks)
    multiply_tf32(const __grid_constant__ PipelineArguments arguments) {
  static_assert(Shape::n == tile_columns);
  run_pipeline<Shape, ReadBy::wgmma>(arguments, [&](StageReader<Shape>& reader) {
    constexpr unsigned products = Shape::k / product_k;
    const unsigned offsets[] = {computed_once(own_offset(threadIdx.x % 4)),
                                computed_once(own_offset(threadIdx.x % 4 + 4))};
    float sums[Shape::m / 2] = {};
    for_each_tile<Shape>(arguments, [&](TilePosition tile) {
#pragma unroll 1
      for (unsigned step = 0; step < arguments.steps; ++step) {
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
              advance_operand(describe_operand(stage.a), i * product_k * sizeof(float)),
              step > 0 || i > 0);
        }
        commit_products();
        // The other warpgroup keeps the tensor cores busy until the next fragments are loaded.
        wait_for_products<0>();
        reader.release();
      }
      pin_sums(sums);
      const ClippedWriter<float, 2> writer(
          arguments.product, {tile.row + threadIdx.x % 4 * 2, tile.column + own_column()});
#pragma unroll
      for (unsigned i = 0; i < Shape::m / 4; ++i) {
        const float* four = &sums[i / 2 * 4];
        writer.store(i / 2 * 8 + i % 2, 0, {four[i % 2], four[i % 2 + 2]});
      }
    });
  });
}

template <class Shape>
constexpr auto candidate = pipeline_candidate<Shape, multiply_tf32<Shape>>;

}  // namespace

LaunchShape launch_hopper_tf32(Queue queue, const Product& product) {
  return launch_fastest(
      queue, product,
      {candidate<TileShape<float, 256, tile_columns, Pairing::sharing_a>>(product, 1.0),
       candidate<TileShape<float, 256, tile_columns, Pairing::sharing_b>>(product, 1.01),
       candidate<TileShape<float, 64, tile_columns>>(product, 1.75)});
}

}  // namespace gridrun::matmul
