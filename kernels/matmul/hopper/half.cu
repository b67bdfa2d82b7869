// f16 and bf16 products by wgmma. Its left operand always has 64 rows, while its right one may be
// as narrow as 8 columns. So the operands are swapped and each tile is computed transposed, which
// lets a tile have as few rows as a decoding model's product. A finished tile waits in registers,
// rounded, and is stored piece by piece while the tensor cores work on the next.

#include "kernels/matmul/hopper/launch_pipeline.cuh"
#include "kernels/matmul/hopper/wgmma.cuh"

namespace gridrun::matmul {
namespace {

constexpr unsigned product_columns = 64;  // of c
constexpr unsigned product_k = 16;

template <class T, unsigned M, unsigned N, unsigned GroupsDown, unsigned GroupsAcross,
          unsigned Depth>
struct HalfShape : TileShape<T, M, N, GroupsDown, 4 * GroupsAcross, Depth> {
  static constexpr unsigned groups_across = GroupsAcross;
  static constexpr unsigned groups = GroupsDown * GroupsAcross;
  // A warpgroup's part of the tile.
  static constexpr unsigned rows = M / GroupsDown;
  static constexpr unsigned products = N / GroupsAcross / product_columns;
  using Sums = float[products][rows / 2];
  // It is stored in pieces, which pass through shared memory to become whole rows.
  static constexpr unsigned piece_rows = rows % 64 == 0 && groups <= 2 ? 64
                                         : rows % 32 == 0              ? 32
                                                                       : 16;
  // Three warpgroups have too few registers to keep a large tile waiting.
  static constexpr bool stores_at_once = groups == 3 && rows > 128;
  using Piece = Packet<std::uint16_t>[piece_rows][product_columns / Packet<T>::size];
};

template <class Shape>
struct SharedMemory {
  Ring<Shape> ring;
  typename Shape::Piece pieces[Shape::groups][2];
};

// Whether the copy engine can store c, whose rows it needs aligned.
__host__ __device__ bool stores_boxes(const Product& product) {
  return !product.f32_output && product.n() % Packet<std::uint16_t>::size == 0;
}

template <class Shape>
__device__ void store_unaligned(const Product& product, const typename Shape::Piece& piece,
                                TilePosition corner) {
  const unsigned first_row = threadIdx.x % warpgroup_threads / product_columns;
  const unsigned column = threadIdx.x % product_columns;
  const ClippedWriter<std::uint16_t, 1> writer(product, corner.moved(first_row, column));
#pragma unroll 8
  for (unsigned i = 0; i < Shape::piece_rows; i += warpgroup_threads / product_columns) {
    const unsigned row = first_row + i;
    writer.store(i, 0, {piece[row][swizzle(row, column / 8)][column % 8]});
  }
}

// Eight lanes write a whole 32-byte sector, so these need no detour through shared memory.
template <class Shape>
__device__ void store_f32(const Product& product, const typename Shape::Sums& sums,
                          TilePosition corner) {
  const unsigned thread = threadIdx.x % warpgroup_threads;
  const ClippedWriter<float, 1> writer(
      product, corner.moved(thread % 4 * 2, thread / 32 * 16 + thread % 32 / 4));
#pragma unroll
  for (unsigned i = 0; i < Shape::rows / 2; ++i) {
#pragma unroll
    for (unsigned j = 0; j < Shape::products; ++j) {
      writer.store(i / 4 * 8 + i % 2, j * product_columns + i / 2 % 2 * 8, {sums[j][i]});
    }
  }
}

// A warpgroup's part of a finished tile.
template <class Shape>
class PendingResults {
 public:
  __device__ explicit PendingResults(unsigned warp) : warp_(warp) {}

  __device__ void take(const typename Shape::Sums& sums, TilePosition corner) {
#pragma unroll
    for (unsigned i = 0; i < pieces * piece_pairs; ++i) {
      const float* pair = &sums[i / (Shape::rows / 4)][i % (Shape::rows / 4) * 2];
      pairs_[i] = round_pair<typename Shape::Element>(pair[0], pair[1]);
    }
    row_ = corner.row;
    column_ = corner.column;
    stored_ = 0;
  }

  [[nodiscard]] __device__ bool empty() const { return stored_ == pieces; }

  __device__ void store_next(const PipelineArguments& arguments) {
    const unsigned lane = threadIdx.x % 32;
    auto& piece = dynamic_shared<SharedMemory<Shape>>().pieces[warp_ / 4][buffer_];
#pragma unroll
    for (unsigned i = 0; i < piece_pairs; i += 4) {
      store_transposed(
          &piece[i * 4 + lane / 16 * 8 + lane % 8][swizzle(lane, warp_ % 4 * 2 + lane / 8 % 2)],
          &pairs_[i]);
    }
    fence_copy_engine();
    // This frees the other buffer, so that one barrier serves both.
    wait_for_stores();
    synchronise_warpgroup(warp_ / 4);
    const TilePosition corner{row_ + stored_ % pieces_down * Shape::piece_rows,
                              column_ + stored_ / pieces_down * product_columns};
    if (!stores_boxes(arguments.product)) {
      store_unaligned<Shape>(arguments.product, piece, corner);
    } else if (warp_ % 4 == 0 && elect_lane()) {
      store_box(piece, arguments.c, corner.row, corner.column);
    }
    // Registers cannot be indexed at run time, so the next piece moves to the front.
#pragma unroll
    for (unsigned i = piece_pairs; i < pieces * piece_pairs; ++i) {
      pairs_[i - piece_pairs] = pairs_[i];
    }
    ++stored_;
    buffer_ ^= 1;
  }

  __device__ void store_all(const PipelineArguments& arguments) {
#pragma unroll 1
    while (!empty()) store_next(arguments);
  }

  __device__ void wait_for_stores() const {
    if (warp_ % 4 == 0) wait_for_box_stores();
  }

 private:
  static constexpr unsigned pieces_down = Shape::rows / Shape::piece_rows;
  static constexpr unsigned pieces = Shape::products * pieces_down;
  static constexpr unsigned piece_pairs = Shape::piece_rows / 4;  // per lane
  std::uint32_t pairs_[pieces * piece_pairs] = {};
  unsigned warp_;
  unsigned row_ = 0;
  unsigned column_ = 0;
  unsigned stored_ = pieces;
  unsigned buffer_ = 0;
};

template <class Shape>
__device__ void start_step(typename Shape::Sums& sums, const typename Shape::Stage& stage,
                           unsigned first_row, unsigned first_box, bool accumulate) {
  using T = typename Shape::Element;
  const std::uint64_t a = describe_operand(stage.a[first_row]);
  const std::uint64_t b = describe_operand(stage.b[first_box]);
  begin_products();
#pragma unroll
  for (unsigned k = 0; k < Shape::k; k += product_k) {
#pragma unroll
    for (unsigned j = 0; j < Shape::products; ++j) {
      start_half_product<T>(sums[j],
                            advance_operand(b, j * sizeof stage.b[0] + k * swizzled_row_bytes),
                            advance_operand(a, Shape::offset_in_a(k)), accumulate || k > 0);
    }
  }
  commit_products();
}

template <class Shape>
__global__ void __launch_bounds__(pipeline_threads<Shape>, 1)
    multiply_halves(const __grid_constant__ PipelineArguments arguments) {
  run_pipeline<Shape, ReadBy::wgmma>(arguments, [&](auto& reader) {
    const unsigned warp = own_warp();
    const unsigned first_row = warp / 4 / Shape::groups_across * Shape::rows;
    const unsigned first_box = warp / 4 % Shape::groups_across * Shape::products;
    if (threadIdx.x == 0 && stores_boxes(arguments.product)) prefetch_map(arguments.c);
    typename Shape::Sums sums = {};
    PendingResults<Shape> results(warp);
    for_each_work<Shape>(arguments, [&](const Work& work) {
      if (work.resumes) resume_sums<Shape>(reader, sums);
      // If the loop could be skipped, ptxas would make every product wait for the one before.
      unsigned step = 0;
#pragma unroll 1
      do {
        start_step<Shape>(sums, reader.acquire(), first_row, first_box, step > 0 || work.resumes);
        wait_for_products<1>();
        if (step > 0) reader.release();
        if (!Shape::stores_at_once && !results.empty()) results.store_next(arguments);
      } while (++step < work.steps);
      if (!Shape::stores_at_once) results.store_all(arguments);
      wait_for_products<0>();
      reader.release();
#pragma unroll
      for (auto& product_sums : sums) pin_sums(product_sums);
      const TilePosition corner = work.tile.moved(first_row, first_box * product_columns);
      if (work.hands_over) {
        arguments.handover.give<Shape>(sums);
      } else if (arguments.product.f32_output) {
        store_f32<Shape>(arguments.product, sums, corner);
      } else {
        results.take(sums, corner);
        if (Shape::stores_at_once) {
// Zeros need no registers until the next tile.
#pragma unroll
          for (float& sum : sums[0]) sum = 0;
          results.store_all(arguments);
        }
      }
    });
    if (!Shape::stores_at_once) results.store_all(arguments);
    results.wait_for_stores();
  });
}

template <class Shape>
LaunchShape launch_halves(LaunchStream queue, const Product& product, const Plan& plan,
                          void* handover) {
  PipelineArguments arguments = pipeline_arguments<Shape>(product, plan, handover);
  if (stores_boxes(product)) {
    arguments.c = make_tensor_map({product.c, product.m(), product.n(), product.n()}, product.dtype,
                                  Shape::piece_rows, product_columns, BoxLayout::swizzled);
  }
  return launch_pipeline<Shape, SharedMemory<Shape>>(queue, multiply_halves<Shape>, arguments);
}

template <class T, unsigned M, unsigned N, unsigned GroupsDown, unsigned GroupsAcross,
          unsigned Depth = 1>
constexpr TileKernel half_kernel(TileCost cost) {
  using Shape = HalfShape<T, M, N, GroupsDown, GroupsAcross, Depth>;
  return {M,
          N,
          Shape::k,
          cost,
          Cooperation::last_round_and_clusters,
          sizeof(SharedMemory<Shape>),
          launch_halves<Shape>};
}

template <class T>
constexpr TileKernel kernels[] = {
    half_kernel<T, 256, 128, 1, 2>({511, 2050}),  half_kernel<T, 192, 192, 1, 3>({615, 2530}),
    half_kernel<T, 192, 128, 1, 2>({455, 1510}),  half_kernel<T, 128, 192, 1, 3>({433, 1550}),
    half_kernel<T, 160, 128, 1, 2>({350, 1560}),  half_kernel<T, 128, 128, 1, 2>({323, 1060}),
    half_kernel<T, 96, 128, 1, 2>({257, 940}),    half_kernel<T, 128, 64, 2, 1, 2>({416, 520}),
    half_kernel<T, 64, 128, 1, 2, 2>({424, 540}), half_kernel<T, 96, 64, 1, 1, 2>({338, 590}),
    half_kernel<T, 64, 64, 1, 1, 2>({258, 310}),  half_kernel<T, 32, 64, 1, 1, 2>({216, 270}),
    half_kernel<T, 16, 64, 1, 1, 2>({207, 220}),
};

}  // namespace

TileKernels hopper_half_kernels(Dtype dtype) {
  return dtype == Dtype::f16 ? kernels<F16> : kernels<Bf16>;
}

}  // namespace gridrun::matmul
