// What the kernels share that run from sm_80 on, other than on Hopper. A block computes one tile.
// Its threads copy the coming steps of k into a ring of stages (cp.async) while they multiply the
// current one. The stages lie as Hopper's copy engine would leave them, so both use the same tiles.
#pragma once

#include "kernels/launch.cuh"
#include "kernels/matmul/ampere/mma.cuh"
#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/schedule.hpp"
#include "kernels/matmul/tile_shape.cuh"

namespace gridrun::matmul {

// Three stages of a 128 x 128 tile just fit the 99 KiB that sm_86 and sm_89 give a block.
inline constexpr unsigned copy_stages = 3;

// A thread's copies: the same packet of every few rows, in a and in b. Beyond the end of k it
// writes zeros. Beyond m and n it may write anything, since those sums are never stored.
template <class Shape>
class StageCopier {
 public:
  __device__ StageCopier(const Product& product, const Work& work)
      : a_(at(product.a, work.tile.row + a_row(), work.first_step * Shape::k + a_column())),
        b_(at(product.b, work.first_step * Shape::k + b_row(), work.tile.column + b_column())),
        a_pitch_(product.a.pitch),
        b_pitch_(product.b.pitch),
        rows_left_(static_cast<int>(product.m() - work.tile.row - a_row())),
        k_left_(static_cast<int>(product.ranges.end(work.tile.range)) - work.first_step * Shape::k),
        inside_b_(work.tile.column + b_column() < product.n()) {}

  // Starts copying the next step, as one group. After the last it reads nothing.
  __device__ void start_next(typename Shape::Stage& stage) {
    const int a_bytes = min(max(k_left_ - a_column(), 0), size) * sizeof(T);
    auto* const a = &stage.a[a_row()][swizzle(a_row(), a_column() / size)];
#pragma unroll
    for (int row = 0; row < int{Shape::m}; row += a_rows_at_once) {
      start_copy(a + row * a_packets, a_ + row * a_pitch_, row < rows_left_ ? a_bytes : 0);
    }
#pragma unroll
    for (int row = 0; row < int{Shape::k}; row += b_rows_at_once) {
      const unsigned k = b_row() + row;
      const unsigned packet = b_column() % Shape::box_columns / size;
      start_copy(&stage.b[b_column() / Shape::box_columns][k]
                         [Shape::b_layout == BoxLayout::swizzled ? swizzle(k, packet) : packet],
                 b_ + row * b_pitch_, inside_b_ && b_row() + row < k_left_ ? packet_bytes : 0);
    }
    commit_copies();
    a_ += Shape::k;
    b_ += Shape::k * b_pitch_;
    k_left_ -= Shape::k;
  }

 private:
  using T = typename Shape::Element;
  static constexpr int size = Packet<T>::size;
  static constexpr int a_packets = Shape::k / size;  // in a row
  static constexpr int b_packets = Shape::n / size;
  static constexpr int a_rows_at_once = Shape::threads / a_packets;
  static constexpr int b_rows_at_once = Shape::threads / b_packets;
  static_assert(Shape::depth == 1 && a_rows_at_once % 8 == 0 && Shape::m % a_rows_at_once == 0);

  __device__ static int a_row() { return threadIdx.x / a_packets; }
  __device__ static int a_column() { return threadIdx.x % a_packets * size; }
  __device__ static int b_row() { return threadIdx.x / b_packets; }
  __device__ static int b_column() { return threadIdx.x % b_packets * size; }

  __device__ static const T* at(const Operand& operand, std::uint64_t row, std::uint64_t column) {
    return static_cast<const T*>(operand.data) + row * operand.pitch + column;
  }

  const T* a_;
  const T* b_;
  std::uint64_t a_pitch_;
  std::uint64_t b_pitch_;
  int rows_left_;
  int k_left_;
  bool inside_b_;
};

template <class ThreadTile>
__global__ void __launch_bounds__(ThreadTile::Shape::threads)
    multiply_copied_stages(const __grid_constant__ Product product, TileOrder tiles) {
  using Shape = typename ThreadTile::Shape;
  // A stage can be refilled only after a barrier that follows its last read.
  constexpr unsigned ahead = ThreadTile::reads_after_acquiring ? copy_stages - 1 : copy_stages;
  auto& stages = dynamic_shared<typename Shape::Stage[copy_stages]>();
  const Work work = whole_tile(product.ranges, tiles[blockIdx.x], Shape::k);
  StageCopier<Shape> copier(product, work);
#pragma unroll 1
  for (unsigned i = 0; i < ahead; ++i) copier.start_next(stages[i]);
  ThreadTile thread_tile;
  wait_for_copies<ahead - 1>();
  __syncthreads();
  thread_tile.begin(stages[0]);
  unsigned current = 0;
  unsigned free = ahead % copy_stages;
  const auto advance = [](unsigned& index) { index = index + 1 == copy_stages ? 0 : index + 1; };
#pragma unroll 1
  for (unsigned step = 0; step < work.steps; ++step) {
    thread_tile.multiply(stages[current], [&] {
      wait_for_copies<ahead - 2>();
      __syncthreads();
      copier.start_next(stages[free]);
      advance(free);
      advance(current);
      return &stages[current];
    });
  }
  thread_tile.store(product, tiles[blockIdx.x]);
  wait_for_copies<0>();
}

template <class ThreadTile>
constexpr TileKernel copying_kernel(TileCost cost) {
  using Shape = typename ThreadTile::Shape;
  return {Shape::m,
          Shape::n,
          Shape::k,
          cost,
          Cooperation::none,
          copy_stages * sizeof(typename Shape::Stage),
          [](LaunchStream queue, const Product& product, const Plan& plan, void*) {
            const TileOrder tiles(product, Shape::m, Shape::n);
            return launch(queue, multiply_copied_stages<ThreadTile>,
                          {{tiles.count()}, {Shape::threads}, plan.kernel->shared_bytes}, product,
                          tiles);
          }};
}

}  // namespace gridrun::matmul
