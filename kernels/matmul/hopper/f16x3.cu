// f32 products as three f16 products, from the operands that split_f16.hpp describes.

#include "kernels/matmul/hopper/chains.cuh"
#include "kernels/matmul/split_f16.hpp"

namespace gridrun::matmul {
namespace {

constexpr unsigned product_k = 16;

#define GRIDRUN_F16(columns, count, inputs, flag)                                 \
  GRIDRUN_WGMMA("m64n" columns "k16.f32.f16.f16", count, inputs, flag, "1, 1, 0", \
                GRIDRUN_REGISTER_INPUTS)

template <unsigned Count>
__device__ void start_f16_product(float (&sums)[Count], const std::uint32_t (&a)[4],
                                  std::uint64_t b, bool accumulate) {
  GRIDRUN_REGISTER_FORMS(GRIDRUN_F16);
}

// A step's 32 values of k. Fragments 0 and 1 are the low parts of b, and 2 and 3 the high ones; so
// are the four quarters of a row of a.
class SplitChain {
 public:
  static constexpr bool loads_ahead = false;

  // A box of low parts and a box of high parts hold the 64 columns of a warpgroup.
  __device__ void load(Fragments& loaded, const void* b) const {
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      load_transposed(loaded[i], &at_offset<char>(b, offset_, i * product_k * swizzled_row_bytes));
    }
  }

  __device__ static void arrange(Fragments& fragments, const Fragments& loaded) {
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) fragments[i / 4][i % 4] = loaded[i / 4][i % 4];
  }

  // The small products go first, while the running sum is too small to cut them.
  template <unsigned Count>
  __device__ static void start(float (&sums)[Count], const Fragments& b, std::uint64_t a) {
    constexpr unsigned parts_of_a[] = {0, 1, 2, 3, 2, 3};
    constexpr unsigned parts_of_b[] = {2, 3, 0, 1, 2, 3};
#pragma unroll
    for (unsigned i = 0; i < 6; ++i) {
      start_f16_product(sums, b[parts_of_b[i]],
                        advance_operand(a, parts_of_a[i] * product_k * sizeof(F16)), i > 0);
    }
  }

  template <unsigned Count>
  __device__ static void store(const Product& product, TilePosition tile,
                               const float (&sums)[Count]) {
    const TilePosition corner = own_corner(tile);
    const auto shift_of = [](const Operand& split, std::uint64_t line, std::uint64_t lines) {
      return shift_for(exponents_behind(split)[min(line, lines - 1)]);
    };
    const int left_shift = shift_of(product.b, corner.column, product.n());
    const int right_shift = shift_of(product.b, corner.column + 1, product.n());
    store_column_pairs<float>(product, tile, sums, [&](unsigned row, float left, float right) {
      const int shift = shift_of(product.a, corner.row + row, product.m());
      return Packet<float, 2>{finish<float>(times_power_of_two(left, -shift - left_shift)),
                              finish<float>(times_power_of_two(right, -shift - right_shift))};
    });
  }

 private:
  unsigned offset_ = computed_once(
      swizzled_offset<F16>(threadIdx.x / 128 * 64 + threadIdx.x % 32 / 16 * 8 + threadIdx.x % 8,
                           threadIdx.x % 128 / 32 * 16 + threadIdx.x % 16 / 8 * 8));
};

template <class Shape>
LaunchShape launch_split(LaunchStream queue, const Product& product, const Plan& plan,
                         void* handover) {
  // The high parts of a last piece lie beyond the operand's own columns.
  Product whole_pieces = product;
  whole_pieces.a.columns = product.a.pitch;
  whole_pieces.b.columns = product.b.pitch;
  PipelineArguments arguments = pipeline_arguments<Shape>(whole_pieces, plan, handover);
  arguments.product = product;
  return launch_pipeline<Shape, Ring<Shape>>(queue, multiply_in_chains<Shape, SplitChain>,
                                             arguments);
}

template <unsigned M, unsigned N>
constexpr TileKernel split_kernel(TileCost cost) {
  using Shape = ColumnsShape<float, M, N>;
  return {M,
          N,
          Shape::k,
          cost,
          Cooperation::last_round_and_clusters,
          sizeof(Ring<Shape>),
          launch_split<Shape>};
}

constexpr TileKernel kernels[] = {
    split_kernel<256, 128>({900, 6000}),

    split_kernel<128, 128>({520, 3000}),
    split_kernel<32, 64>({170, 500}),
};

}  // namespace

TileKernels hopper_f16x3_kernels() { return kernels; }

}  // namespace gridrun::matmul
