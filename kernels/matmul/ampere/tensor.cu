// f16, bf16 and tf32 products by mma.sync, for GPUs from sm_80 on other than Hopper.

#include "kernels/matmul/ampere/pipeline.cuh"
#include "kernels/matmul/tiling.cuh"

namespace gridrun::matmul {
namespace {

// A thread's share of its warp's fragments. It holds two sets of operands, each 32 bytes of k, and
// loads one while it multiplies the other.
template <class T, unsigned M, unsigned N, unsigned WarpsDown, unsigned WarpsAcross>
class MmaTile {
 public:
  using Shape = TileShape<T, M, N, WarpsDown, WarpsAcross>;
  using Stage = typename Shape::Stage;
  static constexpr bool reads_after_acquiring = false;

  __device__ void begin(const Stage& stage) { load(operands_[0], stage, 0); }

  template <class Acquire>
  __device__ void multiply(const Stage& stage, const Acquire& acquire_next) {
#pragma unroll
    for (unsigned slice = 0; slice < slices; ++slice) {
      const unsigned next = (slice + 1) % slices;
      load(operands_[next % 2], next == 0 ? *acquire_next() : stage, next);
      const Operands& operands = operands_[slice % 2];
#pragma unroll
      for (unsigned i = 0; i < fragments_down; ++i) {
#pragma unroll
        for (unsigned step = 0; step < fragments_across; ++step) {
          // Back and forth, so that each product repeats an operand of the one before.
          const unsigned j = i % 2 == 0 ? step : fragments_across - 1 - step;
          multiply_fragments<T>(sums_[i][j], operands.a[i], operands.b[j]);
        }
      }
    }
  }

  __device__ void store(const Product& product, TilePosition tile) const {
    const TilePosition corner = tile.moved(first_row() + lane() / 4, first_column());
    if (!is_half<T> || product.f32_output) {
      store_pairs<float>(product, corner);
    } else if constexpr (is_half<T>) {
      store_pairs<T>(product, corner);
    }
  }

 private:
  static constexpr unsigned fragments_down = M / WarpsDown / 16;
  static constexpr unsigned fragments_across = N / WarpsAcross / 8;
  static constexpr unsigned slices = 4;
  static constexpr unsigned slice_k = Shape::k / slices;

  struct Operands {
    std::uint32_t a[fragments_down][4];
    std::uint32_t b[fragments_across][2];
  };

  __device__ static unsigned lane() { return threadIdx.x % 32; }
  __device__ static unsigned first_row() {
    return threadIdx.x / 32 / WarpsAcross * (M / WarpsDown);
  }
  __device__ static unsigned first_column() {
    return threadIdx.x / 32 % WarpsAcross * (N / WarpsAcross);
  }

  // The column of its warp's part that stands for column `column` of fragment `fragment`. ldmatrix
  // cannot transpose tf32, and in this order the plain loads meet no bank twice.
  __device__ static unsigned dealt_column(unsigned fragment, unsigned column) {
    if (is_half<T>) return fragment * 8 + column;
    return fragment / 4 * 32 + column / 4 * 16 + fragment % 4 * 4 + column % 4;
  }

  // Where this lane's first b lies: in row `k`, and `columns` into its warp's part.
  __device__ static unsigned b_offset(unsigned k, unsigned columns) {
    const unsigned column = first_column() + columns;
    return computed_once(swizzled_offset<T>(column / Shape::box_columns * Shape::k + k,
                                            column % Shape::box_columns));
  }

  __device__ void load(Operands& operands, const Stage& stage, unsigned slice) const {
#pragma unroll
    for (unsigned i = 0; i < fragments_down; ++i) {
      load_matrices(operands.a[i], &at_offset<T>(stage.a, a_offset_ ^ slice * 2 * packet_bytes,
                                                 i * 16 * swizzled_row_bytes));
    }
    const unsigned slice_offset = slice * slice_k * swizzled_row_bytes;
#pragma unroll
    for (unsigned j = 0; j < fragments_across; ++j) {
      if constexpr (!is_half<T>) {
#pragma unroll
        for (unsigned k = 0; k < slice_k; k += 4) {
          operands.b[j][k / 4] = at_offset<std::uint32_t>(
              stage.b, b_offset_ ^ (k + j % 4) * packet_bytes,
              slice_offset + k * swizzled_row_bytes + j / 4 * sizeof stage.b[0]);
        }
      } else if (j % 2 == 0) {
        load_transposed(reinterpret_cast<std::uint32_t (&)[4]>(operands.b[j]),
                        &at_offset<T>(stage.b, b_offset_ ^ j * packet_bytes, slice_offset));
      }
    }
  }

  template <class Output>
  __device__ void store_pairs(const Product& product, TilePosition corner) const {
    const ClippedWriter<Output, 2> writer(product,
                                          corner.moved(0, dealt_column(0, lane() % 4 * 2)));
#pragma unroll
    for (unsigned i = 0; i < 2 * fragments_down; ++i) {
#pragma unroll
      for (unsigned j = 0; j < fragments_across; ++j) {
        const float* pair = &sums_[i / 2][j][i % 2 * 2];
        writer.store(i * 8, dealt_column(j, 0), {finish<Output>(pair[0]), finish<Output>(pair[1])});
      }
    }
  }

  unsigned a_offset_ =
      computed_once(swizzled_offset<T>(first_row() + lane() % 16, lane() / 16 * Packet<T>::size));
  unsigned b_offset_ = is_half<T> ? b_offset(lane() % 16, lane() / 16 * 8)
                                  : b_offset(lane() % 4, dealt_column(0, lane() / 4));
  Operands operands_[2];
  float sums_[fragments_down][fragments_across][4] = {};
};

template <class T>
constexpr TileKernel kernels[] = {
    copying_kernel<MmaTile<T, 256, 128, 4, 2>>({1000, 8000}),
    copying_kernel<MmaTile<T, 128, 128, 2, 2>>({550, 3900}),
    copying_kernel<MmaTile<T, 64, 64, 2, 2>>({190, 750}),
};

}  // namespace

TileKernels ampere_tensor_kernels(Dtype dtype) {
  if (dtype == Dtype::f16) return kernels<F16>;
  return dtype == Dtype::bf16 ? kernels<Bf16> : kernels<float>;
}

}  // namespace gridrun::matmul
