// f16, bf16 and tf32 products by mma.sync, for GPUs from sm_80 on other than Hopper. Eight warps,
// two down and four across, multiply one slice of k while the next ones are on their way.

#include "kernels/launch.cuh"
#include "kernels/matmul/ampere/mma.cuh"
#include "kernels/matmul/tiling.cuh"

namespace gridrun::matmul {
namespace {

constexpr unsigned block_threads = 256;
constexpr unsigned stages = 4;

// The padding puts the rows that a warp reads together in different banks.
template <class T, unsigned Tile>
struct alignas(packet_bytes) Slice {
  static constexpr unsigned fragment_k = 32 / sizeof(T);
  static constexpr unsigned k = 2 * fragment_k;
  T a[Tile][k + Packet<T>::size];
  T b[k][Tile + 8];
};

// Starts copying the Rows x Columns of `operand` at `corner`, with zeros beyond its edges.
template <unsigned Columns, class T, unsigned Rows, unsigned Pitch>
__device__ void start_tile_copy(T (&target)[Rows][Pitch], const Operand& operand,
                                TilePosition corner) {
  constexpr unsigned size = Packet<T>::size;
  const auto* source = static_cast<const T*>(operand.data);
#pragma unroll
  for (unsigned first = 0; first < Rows * Columns; first += block_threads * size) {
    const unsigned at = first + threadIdx.x * size;
    const std::uint64_t row = corner.row + at / Columns;
    const std::uint64_t column = corner.column + at % Columns;
    const bool inside = row < operand.rows && column < operand.columns;
    const unsigned elements =
        inside ? min(size, static_cast<unsigned>(operand.columns - column)) : 0;
    start_copy(&target[at / Columns][at % Columns],
               inside ? source + row * operand.pitch + column : source, elements * sizeof(T));
  }
}

template <class T, unsigned Tile>
__device__ void load_b_fragment(std::uint32_t (&fragment)[2], const Slice<T, Tile>& slice,
                                unsigned k, unsigned column) {
  const unsigned lane = threadIdx.x % 32;
  if constexpr (is_half<T>) {
    load_transposed(fragment, &slice.b[k + lane % 16][column]);
  } else {
    fragment[0] = __float_as_uint(slice.b[k + lane % 4][column + lane / 4]);
    fragment[1] = __float_as_uint(slice.b[k + lane % 4 + 4][column + lane / 4]);
  }
}

template <class T, unsigned Tile>
__global__ void __launch_bounds__(block_threads) multiply_by_mma(Product product, TileOrder tiles) {
  using Stage = Slice<T, Tile>;
  constexpr unsigned fragments_down = Tile / 2 / 16;
  constexpr unsigned fragments_across = Tile / 4 / 8;
  auto& slices = dynamic_shared<Stage[stages]>();
  const TilePosition tile = tiles[blockIdx.x];
  const unsigned lane = threadIdx.x % 32;
  const unsigned warp_row = threadIdx.x / 128 * (Tile / 2);
  const unsigned warp_column = threadIdx.x / 32 % 4 * (Tile / 4);
  const auto steps = static_cast<unsigned>(ceil_div(product.k(), Stage::k));

  const auto fetch = [&](unsigned step) {
    if (step < steps) {
      Stage& slice = slices[step % stages];
      start_tile_copy<Stage::k>(slice.a, product.a, {tile.row, step * Stage::k});
      start_tile_copy<Tile>(slice.b, product.b, {step * Stage::k, tile.column});
    }
    commit_copies();
  };

  float sums[fragments_down][fragments_across][4] = {};
#pragma unroll 1
  for (unsigned step = 0; step < stages - 1; ++step) fetch(step);
  for (unsigned step = 0; step < steps; ++step) {
    wait_for_copies<stages - 2>();
    __syncthreads();
    fetch(step + stages - 1);
    const Stage& slice = slices[step % stages];
#pragma unroll
    for (unsigned k = 0; k < Stage::k; k += Stage::fragment_k) {
      std::uint32_t b[fragments_across][2];
#pragma unroll
      for (unsigned j = 0; j < fragments_across; ++j) {
        load_b_fragment(b[j], slice, k, warp_column + j * 8);
      }
#pragma unroll
      for (unsigned i = 0; i < fragments_down; ++i) {
        std::uint32_t a[4];
        load_matrices(a, &slice.a[warp_row + i * 16 + lane % 16][k + lane / 16 * Packet<T>::size]);
#pragma unroll
        for (unsigned j = 0; j < fragments_across; ++j) multiply_fragments<T>(sums[i][j], a, b[j]);
      }
    }
  }

  const ClippedWriter<T, 2> writer(
      product, {tile.row + warp_row + lane / 4, tile.column + warp_column + lane % 4 * 2});
#pragma unroll
  for (unsigned i = 0; i < 2 * fragments_down; ++i) {
#pragma unroll
    for (unsigned j = 0; j < fragments_across; ++j) {
      const float* pair = &sums[i / 2][j][i % 2 * 2];
      writer.store(i * 8, j * 8, {finish<T>(pair[0]), finish<T>(pair[1])});
    }
  }
}

template <class T, unsigned Tile>
LaunchShape launch_tiles(Queue queue, const Product& product) {
  const TileOrder tiles(product, Tile, Tile);
  return launch(queue, multiply_by_mma<T, Tile>,
                {{tiles.count()}, {block_threads}, stages * sizeof(Slice<T, Tile>)}, product,
                tiles);
}

template <class T>
LaunchShape launch_by_shape(Queue queue, const Product& product) {
  return fills_gpu(product, 128) ? launch_tiles<T, 128>(queue, product)
                                 : launch_tiles<T, 64>(queue, product);
}

}  // namespace

LaunchShape launch_ampere_tensor(Queue queue, const Product& product) {
  if (product.dtype == Dtype::f16) return launch_by_shape<F16>(queue, product);
  if (product.dtype == Dtype::bf16) return launch_by_shape<Bf16>(queue, product);
  return launch_by_shape<float>(queue, product);
}

}  // namespace gridrun::matmul
