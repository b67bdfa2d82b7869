// f32 and i32 products on CUDA cores, from stages in shared memory. The warps issue little but
// multiply-adds: in the largest tile, 128 for every six loads.
#pragma once

#include "kernels/matmul/row_writer.cuh"
#include "kernels/matmul/shared_memory.cuh"
#include "kernels/matmul/tile_shape.cuh"
#include "kernels/matmul/tiling.cuh"

namespace gridrun::matmul {

// ptxas moves no instruction across a profiler event, which does nothing else. Left free, it mixes
// the multiply-adds of several k, and about one in three then waits for a register bank.
__device__ inline void keep_instruction_order() { asm volatile("pmevent 0;" ::: "memory"); }

// A thread's share of a tile: every eighth row and every fourth packet of its warp's part. It holds
// two sets of operands, and loads one while it multiplies the other.
template <class T, unsigned M, unsigned N, unsigned WarpsDown, unsigned WarpsAcross>
class CoreTile {
  static constexpr unsigned lanes_down = 8;
  static constexpr unsigned lanes_across = 4;
  static constexpr unsigned rows = M / WarpsDown / lanes_down;
  static constexpr unsigned columns = N / WarpsAcross / lanes_across;

 public:
  // b is one unswizzled box, since a warp reads along its rows.
  using Shape = TileShape<T, M, N, WarpsDown, WarpsAcross, 1, BoxLayout::plain>;
  using Stage = typename Shape::Stage;
  static constexpr bool reads_after_acquiring = true;
  // Small tiles gain nothing, and with its code their loop gets more conflicts of register banks.
  static constexpr bool gains_from_row_writer = Shape::warps > 4;

  T sums[rows][columns] = {};

  // Lanes that read the same packet are neighbours, which halves the cycles of a 16-byte load.
  __device__ CoreTile()
      : first_row_(threadIdx.x / 32 / WarpsAcross * rows * lanes_down +
                   threadIdx.x / 2 % lanes_down),
        first_packet_(threadIdx.x / 32 % WarpsAcross * packets * lanes_across +
                      threadIdx.x / 16 % 2 * 2 + threadIdx.x % 2),
        a_offset_(computed_once(swizzled_offset<T>(first_row_, 0))),
        b_offset_(computed_once(first_packet_ * packet_bytes)) {}

  __device__ void begin(const Stage& stage) { load_quad(a_[0], stage, 0); }

  // Returns the stage that `acquire_next` gave, with its first operands loaded.
  template <class Acquire>
  __device__ const Stage* multiply(const Stage& stage, const Acquire& acquire_next) {
    const Stage* following = acquire_next();
#pragma unroll 1
    for (unsigned first = 0; first < quads; first += quads_per_pass) {
      const unsigned next_first = (first + quads_per_pass) % quads;
#pragma unroll
      for (unsigned quad = 0; quad < quads_per_pass; ++quad) {
#pragma unroll
        for (unsigned k = 0; k < quad_k; ++k) {
          if (k + 1 < quad_k) {
            load_b(b_[(k + 1) % 2], stage, first, quad * quad_k + k + 1);
          } else if (quad + 1 < quads_per_pass) {
            load_quad(a_[(quad + 1) % 2], stage, first + quad + 1);
          } else {
            load_quad(a_[0], next_first == 0 ? *following : stage, next_first);
          }
          add_outer_product(a_[quad % 2], b_[k % 2], k);
          if (large) keep_instruction_order();
        }
      }
    }
    return following;
  }

  // `ByRows` is for kernels that can spare RowWriter its shared memory.
  template <bool ByRows = false>
  __device__ void store(const Product& product, TilePosition tile) {
    finish_all(sums);
    if constexpr (ByRows) {
      if (product.n() % 4 != 0) return store_by_rows(product, tile);
    }
    const ClippedWriter<T, 4, ByRows> writer(product, tile.moved(first_row_, first_packet_ * 4));
#pragma unroll
    for (unsigned i = 0; i < rows; ++i) {
#pragma unroll
      for (unsigned j = 0; j < columns; j += 4) {
        writer.store(i * lanes_down, j * lanes_across, packet_at(i, j));
      }
    }
  }

 private:
  static constexpr unsigned quad_k = 4;  // the values of k in one packet of a
  static constexpr unsigned packets = columns / 4;
  static constexpr bool large = rows * columns >= 64;
  static constexpr unsigned quads = Shape::k / quad_k;
  // A whole stage of a large tile would overflow the instruction cache.
  static constexpr unsigned quads_per_pass = large ? 256 / (rows * columns) : quads;

  __device__ Packet<T> packet_at(unsigned i, unsigned j) const {
    return {sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]};
  }

  __device__ void store_by_rows(const Product& product, TilePosition tile) const {
    const unsigned row = first_row_ % lanes_down;
    const unsigned column = first_packet_ % lanes_across * 4;
    const RowWriter<T, N / WarpsAcross, Shape::warps> writer(
        product, tile.moved(first_row_ - row, first_packet_ * 4 - column));
#pragma unroll
    for (unsigned i = 0; i < rows; ++i) {
#pragma unroll
      for (unsigned j = 0; j < columns; j += 4) {
        writer.put(row, column + j * lanes_across, packet_at(i, j));
      }
      writer.flush(i * lanes_down);
    }
  }

  // Loads a quad's a and its first b.
  __device__ void load_quad(Packet<T> (&a)[rows], const Stage& stage, unsigned quad) {
    load_b(b_[0], stage, quad, 0);
#pragma unroll
    for (unsigned i = 0; i < rows; ++i) {
      a[i] = at_offset<Packet<T>>(stage.a, a_offset_ ^ quad * packet_bytes,
                                  i * lanes_down * swizzled_row_bytes);
    }
  }

  __device__ void load_b(Packet<T> (&b)[packets], const Stage& stage, unsigned quad,
                         unsigned k) const {
#pragma unroll
    for (unsigned j = 0; j < packets; ++j) {
      b[j] = at_offset<Packet<T>>(stage.b[0][quad * quad_k], b_offset_,
                                  k * Shape::n * sizeof(T) + j * lanes_across * packet_bytes);
    }
  }

  // Registers lie in two banks, even and odd, and a multiply-add takes an extra cycle unless it
  // repeats an operand of the one before and finds the other two in different banks. So the rows
  // are walked back and forth, turning at a column whose b is in the same bank as a.
  __device__ void add_outer_product(const Packet<T> (&a)[rows], const Packet<T> (&b)[packets],
                                    unsigned k) {
#pragma unroll
    for (unsigned i = 0; i < rows; ++i) {
#pragma unroll
      for (unsigned step = 0; step < columns; ++step) {
        const unsigned along = i % 2 == 0 ? step : columns - 1 - step;
        const unsigned j = along ^ (k % 2) ^ (along >= columns - 2 ? 1 : 0);
        sums[i][j] = arithmetic::multiply_add(a[i][k], b[j / 4][j % 4], sums[i][j]);
      }
    }
  }

  unsigned first_row_;
  unsigned first_packet_;
  unsigned a_offset_;
  unsigned b_offset_;
  Packet<T> a_[2][rows];
  Packet<T> b_[2][packets];
};

}  // namespace gridrun::matmul
