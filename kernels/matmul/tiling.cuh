// How a thread stores its share of a tile of c.
#pragma once

#include <cstdint>
#include <type_traits>

#include "base/launch_shape.hpp"
#include "kernels/arithmetic.hpp"
#include "kernels/matmul/product.hpp"
#include "kernels/matmul/tile_order.hpp"
#include "kernels/packet.cuh"

namespace gridrun::matmul {

// The last step of the defined sum: + 0 turns -0 into +0, as a tile padded with zeros would.
template <class T>
__device__ T finish(arithmetic::Wide<T> sum) {
  return arithmetic::narrow<T>(sum + arithmetic::Wide<T>{});
}

// In place, for arrays of any rank whose sums have the type of c.
template <class T, unsigned Count>
__device__ void finish_all(T (&sums)[Count]) {
#pragma unroll
  for (T& sum : sums) {
    if constexpr (std::is_array_v<T>) {
      finish_all(sum);
    } else {
      sum = finish<T>(sum);
    }
  }
}

// Stores a thread's packets at offsets from its `corner`, leaving out whatever falls outside c.
// Columns are multiples of Size, and offsets lie within one tile.
template <class T, unsigned Size, bool KnownAligned = false>
class ClippedWriter {
 public:
  __device__ ClippedWriter(const Product& product, TilePosition corner)
      : corner_(static_cast<T*>(product.c) +
                (corner.range * product.m() + corner.row) * product.n() + corner.column),
        pitch_(product.n()),
        rows_(room(corner.row, product.m())),
        columns_(room(corner.column, product.n())) {}

  __device__ void store(unsigned row, unsigned column, const Packet<T, Size>& values) const {
    T* first = corner_ + row * pitch_ + column;
    const bool aligned = KnownAligned || pitch_ % Size == 0;
    if (aligned && row < rows_ && column < columns_) {
      *reinterpret_cast<Packet<T, Size>*>(first) = values;
    }
#pragma unroll
    for (unsigned i = 0; i < Size; ++i) {
      if (!aligned && row < rows_ && column + i < columns_) first[i] = values[i];
    }
  }

 private:
  __device__ static unsigned room(std::uint64_t start, std::uint64_t end) {
    constexpr std::uint64_t beyond_any_tile = 1024;
    return start < end ? static_cast<unsigned>(min(end - start, beyond_any_tile)) : 0;
  }

  T* corner_;
  std::uint64_t pitch_;
  unsigned rows_;
  unsigned columns_;
};

// Calls `stores(writer)`. Aligned rows get code of their own: it runs once, from a cold instruction
// cache, where even instructions that are switched off take time. Not for values that still need
// finish(): ptxas then puts that under each store's condition, and runs them one by one.
template <class T, unsigned Size, class Stores>
__device__ void write_clipped(const Product& product, TilePosition corner, const Stores& stores) {
  if (product.n() % Size == 0) {
    stores(ClippedWriter<T, Size, true>(product, corner));
  } else {
    stores(ClippedWriter<T, Size>(product, corner));
  }
}

}  // namespace gridrun::matmul
