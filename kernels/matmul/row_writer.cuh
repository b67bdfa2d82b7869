// How a warp stores its part of a tile when the rows of c do not start on packet boundaries. A
// lane's own elements would then go out one by one, each store filling a fraction of every sector
// that it touches. So eight rows at a time pass through shared memory, and neighbouring lanes store
// neighbouring elements.
#pragma once

#include "kernels/matmul/tiling.cuh"

namespace gridrun::matmul {

template <class T, unsigned Columns, unsigned Warps>
class RowWriter {
 public:
  static constexpr unsigned rows = 8;

  // `corner` is that of the warp's part.
  __device__ RowWriter(const Product& product, TilePosition corner)
      : writer_(product, corner.moved(lane() / Columns, lane() % Columns)) {}

  __device__ void put(unsigned row, unsigned column, const Packet<T>& values) const {
    staged()[row][column / Packet<T>::size] = values;
  }

  // Stores what the warp has put, from `first_row` on.
  __device__ void flush(unsigned first_row) const {
    __syncwarp();
#pragma unroll
    for (unsigned first = 0; first < rows * Columns; first += 32) {
      const T* row = &staged()[first / Columns + lane() / Columns][0][0];
      writer_.store(first_row + first / Columns, first % Columns,
                    {row[first % Columns + lane() % Columns]});
    }
    __syncwarp();
  }

 private:
  using Row = Packet<T>[Columns / Packet<T>::size + 1];  // one more spreads rows over the banks

  __device__ static unsigned lane() { return threadIdx.x % 32; }
  __device__ static Row* staged() {
    __shared__ Row of_warps[Warps][rows];
    return of_warps[threadIdx.x / 32];
  }

  ClippedWriter<T, 1, true> writer_;
};

}  // namespace gridrun::matmul
