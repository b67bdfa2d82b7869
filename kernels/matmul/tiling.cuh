#pragma once

#include <cstdint>

#include "base/launch_shape.hpp"
#include "kernels/arithmetic.hpp"
#include "kernels/matmul/product.hpp"
#include "kernels/packet.cuh"

namespace gridrun::matmul {

struct TilePosition {
  std::uint64_t row;
  std::uint64_t column;
};

// Numbers the tiles of c down bands of a few tile rows, so that those in flight together form
// a rough square and share their inputs in L2. 2^31 tiles would not fit in any GPU's memory.
class TileOrder {
 public:
  TileOrder(const Product& product, unsigned height, unsigned width)
      : height_(height),
        width_(width),
        rows_(static_cast<unsigned>(ceil_div(product.m(), height))),
        columns_(static_cast<unsigned>(ceil_div(product.n(), width))),
        band_rows_(rows_ < band_height / height ? rows_ : band_height / height) {}

  [[nodiscard]] __host__ __device__ unsigned count() const { return rows_ * columns_; }

  // Where tile `index` starts in c.
  __device__ TilePosition operator[](unsigned index) const {
    const unsigned band = index / (band_rows_ * columns_);
    const unsigned in_band = index % (band_rows_ * columns_);
    const unsigned rows = min(band_rows_, rows_ - band * band_rows_);
    // Odd bands run backwards, and so start on the columns of b that are still cached.
    const unsigned column = band % 2 == 0 ? in_band / rows : columns_ - 1 - in_band / rows;
    return {std::uint64_t{band * band_rows_ + in_band % rows} * height_,
            std::uint64_t{column} * width_};
  }

 private:
  static constexpr unsigned band_height = 2048;
  unsigned height_;
  unsigned width_;
  unsigned rows_;
  unsigned columns_;
  unsigned band_rows_;
};

// Whether every multiprocessor would get a whole square tile of this size.
inline bool fills_gpu(const Product& product, unsigned tile) {
  return (product.m() / tile) * (product.n() / tile) >= product.multiprocessors;
}

// The last step of the defined sum: + 0 turns -0 into +0, as a tile padded with zeros would.
template <class T>
__device__ T finish(arithmetic::Wide<T> sum) {
  return arithmetic::narrow<T>(sum + arithmetic::Wide<T>{});
}

// Stores a thread's packets at offsets from its `corner`, leaving out whatever falls outside c.
// Columns are multiples of Size, and offsets lie within one tile.
template <class T, unsigned Size>
class ClippedWriter {
 public:
  __device__ ClippedWriter(const Product& product, TilePosition corner)
      : corner_(static_cast<T*>(product.c) + corner.row * product.n() + corner.column),
        pitch_(product.n()),
        rows_(room(corner.row, product.m())),
        columns_(room(corner.column, product.n())) {}

  __device__ void store(unsigned row, unsigned column, const Packet<T, Size>& values) const {
    T* first = corner_ + row * pitch_ + column;
    const bool aligned = pitch_ % Size == 0;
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

}  // namespace gridrun::matmul
