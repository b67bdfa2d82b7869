// A tile's size, the warps that multiply it, and how its inputs lie in shared memory.
#pragma once

#include <cstdint>

#include "kernels/packet.cuh"
#include "kernels/split_k.hpp"

namespace gridrun::matmul {

// How a box lies in shared memory. Swizzled, packet p of row r lies at p ^ (r % 8), so that a
// column of packets spreads over all banks.
enum class BoxLayout : std::uint8_t { plain, swizzled };
inline constexpr unsigned swizzled_row_bytes = 128;

// A step of k is `Depth` swizzled boxes of a, one after another, and either one plain box of b or
// swizzled ones side by side. Every step costs a warp some 300 cycles of barriers and addresses, so
// small tiles need deep ones.
template <class T, unsigned M, unsigned N, unsigned WarpsDown, unsigned WarpsAcross,
          unsigned Depth = 1, BoxLayout LayoutOfB = BoxLayout::swizzled>
struct TileShape {
  using Element = T;
  static constexpr unsigned m = M;
  static constexpr unsigned n = N;
  static constexpr unsigned depth = Depth;
  static constexpr unsigned box_k = swizzled_row_bytes / sizeof(T);
  static constexpr unsigned k = Depth * box_k;
  static constexpr unsigned warps_down = WarpsDown;
  static constexpr unsigned warps_across = WarpsAcross;
  static constexpr unsigned warps = WarpsDown * WarpsAcross;
  static constexpr unsigned threads = 32 * warps;
  static constexpr BoxLayout b_layout = LayoutOfB;
  static constexpr unsigned box_columns = b_layout == BoxLayout::swizzled ? box_k : N;
  static constexpr unsigned boxes = N / box_columns;

  static_assert(k_range_unit % k == 0);

  // The bytes from a row of a stage's first box of a to that row's packet for `first_k`,
  // unswizzled.
  __device__ static constexpr unsigned offset_in_a(unsigned first_k) {
    return first_k / box_k * M * swizzled_row_bytes + first_k % box_k * sizeof(T);
  }

  // The inputs of one step.
  struct alignas(1024) Stage {
    Packet<T> a[Depth * M][box_k / Packet<T>::size];
    Packet<T> b[boxes][k][box_columns / Packet<T>::size];
  };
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
