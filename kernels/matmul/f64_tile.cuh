// The f64 product on tensor cores, from stages in shared memory. The f64 mma is a chain of fused
// multiply-adds in rising k, so the result has the defined bits as long as k keeps its order. Rows
// and columns are dealt to the lanes in an order that avoids bank conflicts.
#pragma once

#include "kernels/matmul/row_writer.cuh"
#include "kernels/matmul/shared_memory.cuh"
#include "kernels/matmul/tile_shape.cuh"
#include "kernels/matmul/tiling.cuh"

namespace gridrun::matmul {

// sums [16, 8] += a [16, 16] x b [16, 8]. With g = lane / 4 and t = lane % 4, a lane holds a's rows
// g and g + 8 at k = t, t + 4 and so on, b's column g at those k, and those rows' sums 2 t and
// 2 t + 1. Of Hopper's shapes this longest one draws the least power, and so runs at a higher
// clock.
__device__ inline void multiply_fragments(double (&sums)[4], const double (&a)[8],
                                          const double (&b)[4]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3},"
      " {%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(a[4]), "d"(a[5]), "d"(a[6]), "d"(a[7]),
        "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
#else
  // sm_80 has only this shape, which Hopper runs at half its rate.
#pragma unroll
  for (unsigned i = 0; i < 8; ++i) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
        : "d"(a[i]), "d"(b[i / 2]));
  }
#endif
}

// The row of the tile, among eight, that stands for row `row` of a fragment.
__device__ inline unsigned dealt_row(unsigned row) { return row % 4 * 2 + row / 4; }

// The column of the tile that stands for column `column` of a warp's fragment number `fragment`.
// Two fragments share a box of 16 columns, and neighbouring pairs stay together.
__device__ inline unsigned dealt_column(unsigned fragment, unsigned column) {
  return fragment / 2 * 16 + column / 2 % 2 * 8 + fragment % 2 * 4 + column / 4 * 2 + column % 2;
}

// A thread's share of its warp's fragments. Each operand is loaded while the products before its
// own are under way.
template <unsigned M, unsigned N, unsigned WarpsDown, unsigned WarpsAcross, unsigned Depth = 1>
class F64Tile {
  static constexpr unsigned fragment_k = 16;  // one box of a
  static constexpr unsigned fragments_down = M / WarpsDown / 16;
  static constexpr unsigned fragments_across = N / WarpsAcross / 8;
  static_assert(Depth * fragments_down % 2 == 0 && fragments_across % 2 == 0);

 public:
  using Shape = TileShape<double, M, N, WarpsDown, WarpsAcross, Depth>;
  using Stage = typename Shape::Stage;
  static constexpr bool reads_after_acquiring = true;
  static constexpr bool gains_from_row_writer = true;

  double sums[fragments_down][fragments_across][4] = {};

  __device__ F64Tile() {
    const unsigned member = threadIdx.x % 4;
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      a_offsets_[i] = computed_once(swizzled_offset<double>(first_row(), i * 4 + member));
      b_offsets_[i / 2][i % 2] = computed_once(swizzled_offset<double>(
          first_box() * Shape::k + i / 2 * 4 + member, dealt_column(i % 2, threadIdx.x % 32 / 4)));
    }
  }

  __device__ void begin(const Stage& stage) {
    load_a(a_[0], stage, 0, 0);
#pragma unroll
    for (unsigned j = 0; j < fragments_across; ++j) load_b(stage, 0, j);
  }

  // Returns the stage that `acquire_next` gave, with its first operands loaded.
  template <class Acquire>
  __device__ const Stage* multiply(const Stage& stage, const Acquire& acquire_next) {
    const Stage* next = &stage;
#pragma unroll
    for (unsigned k = 0; k < Shape::k; k += fragment_k) {
      const unsigned next_k = (k + fragment_k) % Shape::k;
#pragma unroll
      for (unsigned i = 0; i < fragments_down; ++i) {
        // Here the barrier's latency passes while products are queued.
        if (next_k == 0 && i == 1 % fragments_down) next = acquire_next();
        const bool last = i + 1 == fragments_down;
        const unsigned turn = k / fragment_k * fragments_down + i;
        load_a(a_[(turn + 1) % 2], last ? *next : stage, last ? next_k : k,
               (i + 1) % fragments_down);
#pragma unroll
        for (unsigned j = 0; j < fragments_across; ++j) {
          multiply_fragments(sums[i][j], a_[turn % 2], b_[j]);
          if (last) load_b(*next, next_k, j);
        }
      }
    }
    return next;
  }

  // `ByRows` is as for CoreTile.
  template <bool ByRows = false>
  __device__ void store(const Product& product, TilePosition tile) {
    finish_all(sums);
    if constexpr (ByRows) {
      if (product.n() % 2 != 0) return store_by_rows(product, tile);
    }
    const unsigned first_column = first_box() * Shape::box_columns + own_column();
    const ClippedWriter<double, 2, ByRows> writer(product, tile.moved(first_row(), first_column));
#pragma unroll
    for (unsigned i = 0; i < 2 * fragments_down; ++i) {
#pragma unroll
      for (unsigned j = 0; j < fragments_across; ++j) {
        writer.store(i * 8, dealt_column(j, 0), packet_at(i, j));
      }
    }
  }

 private:
  // The thread's sums in its `i`th row, and fragment column `j`.
  __device__ Packet<double> packet_at(unsigned i, unsigned j) const {
    return {sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]};
  }

  __device__ void store_by_rows(const Product& product, TilePosition tile) const {
    const unsigned row = first_row() % 8;
    const RowWriter<double, N / WarpsAcross, Shape::warps> writer(
        product, tile.moved(first_row() - row, first_box() * Shape::box_columns));
#pragma unroll
    for (unsigned i = 0; i < 2 * fragments_down; ++i) {
#pragma unroll
      for (unsigned j = 0; j < fragments_across; ++j) {
        writer.put(row, own_column() + dealt_column(j, 0), packet_at(i, j));
      }
      writer.flush(i * 8);
    }
  }

  __device__ static unsigned own_column() { return dealt_column(0, threadIdx.x % 4 * 2); }
  __device__ static unsigned first_row() {
    return threadIdx.x / 32 / WarpsAcross * (M / WarpsDown) + dealt_row(threadIdx.x % 32 / 4);
  }
  __device__ static unsigned first_box() {
    return threadIdx.x / 32 % WarpsAcross * (fragments_across / 2);
  }

  __device__ void load_a(double (&a)[fragment_k / 2], const Stage& stage, unsigned first_k,
                         unsigned i) {
#pragma unroll
    for (unsigned e = 0; e < fragment_k / 2; ++e) {
      a[e] =
          at_offset<double>(stage.a, a_offsets_[e / 2],
                            (first_k / fragment_k * M + i * 16 + e % 2 * 8) * swizzled_row_bytes);
    }
  }

  __device__ void load_b(const Stage& stage, unsigned first_k, unsigned j) {
#pragma unroll
    for (unsigned e = 0; e < fragment_k / 4; ++e) {
      b_[j][e] = at_offset<double>(stage.b, b_offsets_[e % 2][j % 2],
                                   (j / 2 * Shape::k + first_k + e / 2 * 8) * swizzled_row_bytes);
    }
  }

  unsigned a_offsets_[4];     // in bytes, for each four of k
  unsigned b_offsets_[2][2];  // for both halves of eight k, and both fragments of a box
  double a_[2][fragment_k / 2];
  double b_[fragments_across][fragment_k / 4];
};

}  // namespace gridrun::matmul
