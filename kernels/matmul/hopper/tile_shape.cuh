#pragma once

// A tile's size, and how its inputs lie in shared memory.

#include <cstdint>

#include "kernels/matmul/hopper/tensor_map.hpp"
#include "kernels/packet.cuh"

namespace gridrun::matmul {

// Two blocks may form a cluster on neighbouring tiles. Each then loads half of the input that
// they have in common, for both.
enum class Pairing : std::uint8_t { none, sharing_a, sharing_b };

// a is one swizzled box, and b either one plain box or swizzled ones side by side.
template <class T, unsigned M, unsigned N, Pairing Pair = Pairing::none,
          BoxLayout LayoutOfB = BoxLayout::swizzled>
struct TileShape {
  using Element = T;
  static constexpr unsigned m = M;
  static constexpr unsigned n = N;
  static constexpr unsigned k = swizzled_row_bytes / sizeof(T);
  static constexpr BoxLayout b_layout = LayoutOfB;
  static constexpr unsigned box_columns = b_layout == BoxLayout::swizzled ? k : N;
  static constexpr unsigned blocks_down = Pair == Pairing::sharing_b ? 2 : 1;
  static constexpr unsigned blocks_across = Pair == Pairing::sharing_a ? 2 : 1;
  static constexpr unsigned cluster_blocks = blocks_down * blocks_across;

  struct alignas(1024) Stage {
    Packet<T> a[M][k / Packet<T>::size];
    Packet<T> b[N / box_columns][k][box_columns / Packet<T>::size];
  };
  static constexpr unsigned stages = 192 * 1024 / sizeof(Stage);
};

// Where packet `packet` of a swizzled row lies.
__device__ inline unsigned swizzle(unsigned row, unsigned packet) { return packet ^ (row % 8); }

// The bytes from the start of some swizzled rows to one of their elements.
template <class T>
__device__ unsigned swizzled_offset(unsigned row, unsigned column) {
  return row * swizzled_row_bytes + swizzle(row, column / Packet<T>::size) * packet_bytes +
         column % Packet<T>::size * sizeof(T);
}

}  // namespace gridrun::matmul
