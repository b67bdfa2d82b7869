// f16 and bf16 products by wgmma. Each of the two consumer warpgroups takes half the rows of a
// tile. A finished tile waits in registers, rounded, and is stored piece by piece while the tensor
// cores work on the next.

#include "kernels/matmul/hopper/launch_pipeline.cuh"
#include "kernels/matmul/hopper/wgmma.cuh"

namespace gridrun::matmul {
namespace {

constexpr unsigned product_rows = 64;
constexpr unsigned product_k = 16;
constexpr unsigned steps_between_stores = 4;

// A warp stores its results in pieces, which pass through shared memory to become whole rows.
constexpr unsigned piece_rows = 16;
constexpr unsigned piece_columns = 64;
constexpr unsigned piece_pairs = piece_rows * piece_columns / 2 / 32;  // per lane
using PiecePacket = Packet<std::uint16_t>;
using Piece = PiecePacket[piece_rows][piece_columns / PiecePacket::size];

template <class Shape>
struct SharedMemory {
  Ring<Shape> ring;
  Piece pieces[consumer_warps];
};

__device__ void store_piece(const Product& product, const Piece& piece, TilePosition corner) {
  const unsigned lane = threadIdx.x % 32;
  if (corner.row >= product.m()) return;
  const unsigned rows = min(piece_rows, static_cast<unsigned>(product.m() - corner.row));
  auto* first = static_cast<std::uint16_t*>(product.c) + corner.row * product.n() + corner.column;
  if (product.n() % PiecePacket::size == 0) {
    const unsigned column = lane % 8 * PiecePacket::size;
#pragma unroll
    for (unsigned i = 0; i < piece_rows; i += 4) {
      const unsigned row = i + lane / 8;
      const PiecePacket packet = piece[row][swizzle(row, lane % 8)];
      if (row < rows && corner.column + column < product.n()) {
        *reinterpret_cast<PiecePacket*>(first + row * product.n() + column) = packet;
      }
    }
    return;
  }
#pragma unroll
  for (unsigned row = 0; row < piece_rows; ++row) {
#pragma unroll
    for (unsigned i = 0; i < piece_columns; i += 32) {
      const unsigned column = i + lane;
      const std::uint16_t value = piece[row][swizzle(row, column / 8)][column % 8];
      if (row < rows && corner.column + column < product.n()) {
        first[row * product.n() + column] = value;
      }
    }
  }
}

// A warp's share of a finished tile.
template <class Shape>
class PendingResults {
 public:
  static constexpr unsigned products = Shape::m / 2 / product_rows;  // per warpgroup
  using Sums = float[products][Shape::n / 2];

  __device__ void take(const Sums& sums, TilePosition corner) {
#pragma unroll
    for (unsigned i = 0; i < pieces * piece_pairs; ++i) {
      const float* pair = &sums[i / (Shape::n / 4)][i % (Shape::n / 4) * 2];
      pairs_[i] = round_pair<typename Shape::Element>(pair[0], pair[1]);
    }
    corner_ = corner;
    stored_ = 0;
  }

  [[nodiscard]] __device__ bool empty() const { return stored_ == pieces; }

  __device__ void store_next(const Product& product) {
    const unsigned lane = threadIdx.x % 32;
    Piece& piece = dynamic_shared<SharedMemory<Shape>>().pieces[threadIdx.x / 32];
#pragma unroll
    for (unsigned i = 0; i < piece_pairs; i += 4) {
      store_matrices(&piece[lane % 16][swizzle(lane, i / 2 + lane / 16)], &pairs_[i]);
    }
    __syncwarp();
    store_piece(product, piece,
                {corner_.row + stored_ / pieces_across * product_rows,
                 corner_.column + stored_ % pieces_across * piece_columns});
    __syncwarp();
    // Registers cannot be indexed at run time, so the next piece moves to the front.
#pragma unroll
    for (unsigned i = piece_pairs; i < pieces * piece_pairs; ++i) {
      pairs_[i - piece_pairs] = pairs_[i];
    }
    ++stored_;
  }

  __device__ void store_all(const Product& product) {
#pragma unroll 1
    while (!empty()) store_next(product);
  }

 private:
  static constexpr unsigned pieces_across = Shape::n / piece_columns;
  static constexpr unsigned pieces = products * pieces_across;
  std::uint32_t pairs_[pieces * piece_pairs] = {};
  TilePosition corner_ = {};
  unsigned stored_ = pieces;
};

template <class Shape>
__global__ void __launch_bounds__(pipeline_threads, 1) __cluster_dims__(Shape::cluster_blocks)
    multiply_halves(const __grid_constant__ PipelineArguments arguments) {
  run_pipeline<Shape, ReadBy::wgmma>(arguments, [&](StageReader<Shape>& reader) {
    using T = typename Shape::Element;
    using Results = PendingResults<Shape>;
    // The shuffle shows the compiler that a warp's operand descriptors are uniform.
    const unsigned warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    const unsigned group_row = warp / 4 * (Shape::m / 2);
    typename Results::Sums sums = {};
    Results results;
    for_each_tile<Shape>(arguments, [&](TilePosition tile) {
#pragma unroll 1
      for (unsigned step = 0; step < arguments.steps; ++step) {
        const auto& stage = reader.acquire();
        const std::uint64_t a = describe_operand(stage.a[group_row]);
        const std::uint64_t b = describe_operand(stage.b, sizeof stage.b[0]);
        begin_products();
#pragma unroll
        for (unsigned k = 0; k < Shape::k; k += product_k) {
#pragma unroll
          for (unsigned i = 0; i < Results::products; ++i) {
            start_half_product<T>(
                sums[i], advance_operand(a, i * product_rows * swizzled_row_bytes + k * sizeof(T)),
                advance_operand(b, k * swizzled_row_bytes), step > 0 || k > 0);
          }
        }
        commit_products();
        wait_for_products<1>();
        if (step > 0) reader.release();
        if (step % steps_between_stores == 0 && !results.empty()) {
          results.store_next(arguments.product);
        }
      }
      results.store_all(arguments.product);
      wait_for_products<0>();
      reader.release();
#pragma unroll
      for (auto& product_sums : sums) pin_sums(product_sums);
      results.take(sums, {tile.row + group_row + warp % 4 * piece_rows, tile.column});
    });
    results.store_all(arguments.product);
  });
}

template <class Shape>
constexpr auto candidate = pipeline_candidate<Shape, multiply_halves<Shape>, SharedMemory<Shape>>;

template <class T>
LaunchShape launch_by_shape(Queue queue, const Product& product) {
  return launch_fastest(queue, product,
                        {candidate<TileShape<T, 128, 256, Pairing::sharing_b>>(product, 1.0),
                         candidate<TileShape<T, 256, 128, Pairing::sharing_b>>(product, 1.02),
                         candidate<TileShape<T, 128, 128>>(product, 1.17),
                         candidate<TileShape<T, 128, 64>>(product, 1.9)});
}

}  // namespace

LaunchShape launch_hopper_half(Queue queue, const Product& product) {
  return product.dtype == Dtype::f16 ? launch_by_shape<F16>(queue, product)
                                     : launch_by_shape<Bf16>(queue, product);
}

}  // namespace gridrun::matmul
