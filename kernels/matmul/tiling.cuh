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

// The contract's last step: + 0 turns -0 into +0, as a tile padded with zeros would.
template <class T>
__device__ T finish(arithmetic::Wide<T> sum) {
  return arithmetic::narrow<T>(sum + arithmetic::Wide<T>{});
}

// Stores the part of `values` that lies inside c. `column` is a multiple of Size.
template <class T, unsigned Size>
__device__ void store_clipped(const Product& product, std::uint64_t row, std::uint64_t column,
                              const Packet<T, Size>& values) {
  if (row >= product.m() || column >= product.n()) return;
  T* first = static_cast<T*>(product.c) + row * product.n() + column;
  if (product.n() % Size == 0) {
    *reinterpret_cast<Packet<T, Size>*>(first) = values;
    return;
  }
#pragma unroll
  for (unsigned i = 0; i < Size; ++i) {
    if (column + i < product.n()) first[i] = values[i];
  }
}

}  // namespace gridrun::matmul
