// The product on CUDA cores, for any GPU, dtype and shape. Each thread keeps a square of sums in
// registers, and fetches the next slice of k while it multiplies the current one.

#include "kernels/launch.cuh"
#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/tiling.cuh"
#include "kernels/matmul_rules.hpp"

namespace gridrun::matmul {
namespace {

constexpr unsigned threads_across = 16;
constexpr unsigned block_threads = threads_across * threads_across;
constexpr unsigned tile_k = 8;
constexpr unsigned run = 4;  // neighbouring rows or columns of one thread
constexpr unsigned run_spacing = threads_across * run;

template <class T>
__device__ T element_or_zero(const Operand& operand, std::uint64_t row, std::uint64_t column) {
  if (row >= operand.rows || column >= operand.columns) return T{};
  return static_cast<const T*>(operand.data)[row * operand.pitch + column];
}

template <class Output, class Sum, unsigned Count>
__device__ void store_sums(const Product& product, TilePosition corner,
                           const Sum (&sums)[Count][Count]) {
  const ClippedWriter<Output, run> writer(product, corner);
#pragma unroll
  for (unsigned i = 0; i < Count; ++i) {
#pragma unroll
    for (unsigned j = 0; j < Count / run; ++j) {
      Packet<Output, run> values;
#pragma unroll
      for (unsigned e = 0; e < run; ++e) values[e] = finish<Output>(sums[i][j * run + e]);
      writer.store(i / run * run_spacing + i % run, j * run_spacing, values);
    }
  }
}

template <class T, unsigned Tile>
__global__ void __launch_bounds__(block_threads)
    multiply_on_cores(Product product, TileOrder tiles) {
  using Sum = arithmetic::Wide<T>;
  using Run = Packet<Sum, run>;
  constexpr unsigned runs = Tile / run_spacing;
  constexpr unsigned fetches = Tile * tile_k / block_threads;
  // a is stored transposed; one run of padding spreads those stores over the banks.
  __shared__ Run a_slices[2][tile_k][Tile / run + 1];
  __shared__ Run b_slices[2][tile_k][Tile / run];

  const TilePosition tile = tiles[blockIdx.x];
  const unsigned across = threadIdx.x % threads_across;
  const unsigned down = threadIdx.x / threads_across;

  T a_fetched[fetches];
  T b_fetched[fetches];
  const auto fetch = [&](std::uint64_t first_k) {
#pragma unroll
    for (unsigned i = 0; i < fetches; ++i) {
      const unsigned at = i * block_threads + threadIdx.x;
      a_fetched[i] = element_or_zero<T>(product.a, tile.row + at / tile_k, first_k + at % tile_k);
      b_fetched[i] = element_or_zero<T>(product.b, first_k + at / Tile, tile.column + at % Tile);
    }
  };

  Sum sums[runs * run][runs * run] = {};
  const std::uint64_t end_k = product.ranges.end(tile.range);
  fetch(product.ranges.begin(tile.range));
  for (std::uint64_t first_k = product.ranges.begin(tile.range); first_k < end_k;
       first_k += tile_k) {
    auto& a_slice = a_slices[first_k / tile_k % 2];
    auto& b_slice = b_slices[first_k / tile_k % 2];
#pragma unroll
    for (unsigned i = 0; i < fetches; ++i) {
      const unsigned at = i * block_threads + threadIdx.x;
      a_slice[at % tile_k][at / tile_k / run][at / tile_k % run] = arithmetic::widen(a_fetched[i]);
      b_slice[at / Tile][at % Tile / run][at % run] = arithmetic::widen(b_fetched[i]);
    }
    __syncthreads();
    fetch(first_k + tile_k);
#pragma unroll
    for (unsigned k = 0; k < tile_k; ++k) {
      Run a[runs];
      Run b[runs];
#pragma unroll
      for (unsigned i = 0; i < runs; ++i) {
        a[i] = a_slice[k][i * threads_across + down];
        b[i] = b_slice[k][i * threads_across + across];
      }
#pragma unroll
      for (unsigned i = 0; i < runs * run; ++i) {
#pragma unroll
        for (unsigned j = 0; j < runs * run; ++j) {
          sums[i][j] =
              arithmetic::multiply_add(a[i / run][i % run], b[j / run][j % run], sums[i][j]);
        }
      }
    }
  }

  const TilePosition corner = tile.moved(down * run, across * run);
  if constexpr (is_narrow_float<T>) {
    if (product.f32_output) return store_sums<float>(product, corner, sums);
  }
  store_sums<ProductElement<T>>(product, corner, sums);
}

template <class T, unsigned Tile = 64>
LaunchShape launch_tiles(LaunchStream queue, const Product& product) {
  const TileOrder tiles(product, Tile, Tile);
  return launch(queue, multiply_on_cores<T, Tile>, {{tiles.count()}, {block_threads}}, product,
                tiles);
}

// A large tile reads shared memory half as often, and pays once there are enough of them.
template <class T>
LaunchShape launch_by_shape(LaunchStream queue, const Product& product) {
  const bool fills_gpu = (product.m() / 128) * (product.n() / 128) >= product.multiprocessors;
  return fills_gpu ? launch_tiles<T, 128>(queue, product) : launch_tiles<T>(queue, product);
}

}  // namespace

LaunchShape launch_portable_cores(LaunchStream queue, const Product& product) {
  switch (product.dtype) {
    case Dtype::f32:
    case Dtype::f16x3:
    case Dtype::tf32: return launch_by_shape<float>(queue, product);
    case Dtype::i32: return launch_by_shape<std::int32_t>(queue, product);
    case Dtype::f64: return launch_tiles<double>(queue, product);
    case Dtype::f16: return launch_tiles<F16>(queue, product);
    case Dtype::bf16: return launch_tiles<Bf16>(queue, product);
    case Dtype::f8e4m3: return launch_tiles<F8E4M3>(queue, product);
    case Dtype::f8e5m2: return launch_tiles<F8E5M2>(queue, product);
    case Dtype::i8: return launch_tiles<std::int8_t>(queue, product);
    default: throw CaseFailure(Reason::launch, "matmul has no kernel for this dtype");
  }
}

}  // namespace gridrun::matmul
