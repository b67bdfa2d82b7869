#include <cuda_fp16.h>

#include <algorithm>

#include "kernels/launch.cuh"
#include "kernels/matmul/split_f16.hpp"

namespace gridrun::matmul {
namespace {

constexpr unsigned most_row_threads = 512;
constexpr unsigned column_threads = 256;
// The rows of b that one thread takes: many to keep the atomics few, and enough loads in flight.
constexpr unsigned measured_rows = 64;
constexpr unsigned split_rows = 8;

// An operand, and where its split form goes.
struct Split {
  Operand source;
  Operand target;

  [[nodiscard]] __device__ float at(std::uint64_t row, std::uint64_t column) const {
    const bool inside = row < source.rows && column < source.columns;
    return inside ? static_cast<const float*>(source.data)[row * source.pitch + column] : 0;
  }

  [[nodiscard]] __device__ __half2* pairs(std::uint64_t row) const {
    return static_cast<__half2*>(const_cast<void*>(target.data)) + row * target.pitch;
  }

  [[nodiscard]] __device__ int* exponents() const {
    return const_cast<int*>(exponents_behind(target));
  }
};

__device__ float larger_finite(float largest, float value) {
  return isfinite(value) ? fmaxf(largest, fabsf(value)) : largest;
}

__device__ int stored_exponent(float largest) {
  return largest == 0 ? 0 : ilogbf(largest) - least_exponent;
}

// An infinity or NaN goes in the low part, and so meets only high parts. Those are finite, have
// their value's sign, and are zero only for a zero: so the product is the one that IEEE gives.
__device__ void split_value(float value, int shift, __half& low, __half& high) {
  const float scaled = times_power_of_two(value, shift);
  const float size = isfinite(value) ? fmaxf(fabsf(scaled), 0x1p-24F) : 1;
  high = __float2half_rn(value == 0 ? 0 : copysignf(size, value));
  low = __float2half_rn(scaled - __half2float(high));
}

// Writes pair `index` of a row whose pieces have `Piece` values.
template <unsigned Piece>
__device__ void store_pair(__half2* row, std::uint64_t index, float2 values, int2 shifts) {
  __half2 low;
  __half2 high;
  split_value(values.x, shifts.x, low.x, high.x);
  split_value(values.y, shifts.y, low.y, high.y);
  __half2* const first = row + index / (Piece / 2) * Piece + index % (Piece / 2);
  first[0] = low;
  first[Piece / 2] = high;
}

// A block takes one row of a, and finds it in cache when it reads it again. It also clears the
// exponents of b for the next kernel.
__global__ void __launch_bounds__(most_row_threads) split_rows_of_a(Split a, Split b) {
  __shared__ int exponent;
  const std::uint64_t row = blockIdx.x;
  for (std::uint64_t i = row * blockDim.x + threadIdx.x; i < b.target.pitch;
       i += std::uint64_t{gridDim.x} * blockDim.x) {
    b.exponents()[i] = 0;
  }
  if (threadIdx.x == 0) exponent = 0;
  __syncthreads();
  float largest = 0;
#pragma unroll 8
  for (unsigned k = threadIdx.x; k < a.source.columns; k += blockDim.x) {
    largest = larger_finite(largest, a.at(row, k));
  }
  atomicMax(&exponent, stored_exponent(largest));
  __syncthreads();
  if (threadIdx.x == 0) a.exponents()[row] = exponent;
  const int shift = shift_for(exponent);
#pragma unroll 4
  for (unsigned pair = threadIdx.x; pair < a.target.pitch / 2; pair += blockDim.x) {
    store_pair<split_a_piece>(a.pairs(row), pair, {a.at(row, 2 * pair), a.at(row, 2 * pair + 1)},
                              {shift, shift});
  }
}

// Threads are numbered along a row of `width`, then down in strides of Rows.
template <unsigned Rows>
struct ColumnWork {
  std::uint64_t index;
  std::uint64_t first_row;

  __device__ explicit ColumnWork(std::uint64_t width) {
    const std::uint64_t thread = std::uint64_t{blockIdx.x} * column_threads + threadIdx.x;
    index = thread % width;
    first_row = thread / width * Rows;
  }

  static LaunchShape shape(std::uint64_t rows, std::uint64_t width) {
    return {{ceil_div(ceil_div(rows, Rows) * width, column_threads)}, {column_threads}};
  }
};

__global__ void __launch_bounds__(column_threads) measure_columns_of_b(Split b) {
  const ColumnWork<measured_rows> work(b.target.pitch);
  float largest = 0;
#pragma unroll 16
  for (unsigned i = 0; i < measured_rows; ++i) {
    largest = larger_finite(largest, b.at(work.first_row + i, work.index));
  }
  if (largest > 0) atomicMax(&b.exponents()[work.index], stored_exponent(largest));
}

__global__ void __launch_bounds__(column_threads) split_columns_of_b(Split b) {
  const ColumnWork<split_rows> work(b.target.pitch / 2);
  const std::uint64_t column = work.index / 8 * 16 + work.index % 4 * 4 + work.index / 4 % 2;
  const int2 shifts{shift_for(b.exponents()[column]), shift_for(b.exponents()[column + 2])};
  float2 values[split_rows];
#pragma unroll
  for (unsigned i = 0; i < split_rows; ++i) {
    values[i] = {b.at(work.first_row + i, column), b.at(work.first_row + i, column + 2)};
  }
#pragma unroll
  for (unsigned i = 0; i < split_rows; ++i) {
    const std::uint64_t row = work.first_row + i;
    if (row < b.source.rows) store_pair<split_b_piece>(b.pairs(row), work.index, values[i], shifts);
  }
}

Operand split_form(const Operand& operand, unsigned piece, void* data = nullptr) {
  return {data, operand.rows, operand.columns, ceil_div(operand.columns, piece) * piece};
}

// With its exponents, and rounded up so that what follows starts on a cache line.
std::uint64_t bytes_of(const Operand& split, std::uint64_t exponents) {
  return ceil_div(split.rows * split.pitch + exponents, 64) * 64 * sizeof(float);
}

}  // namespace

std::uint64_t split_bytes(const Product& product) {
  const Operand b = split_form(product.b, split_b_piece);
  return bytes_of(split_form(product.a, split_a_piece), product.m()) + bytes_of(b, b.pitch);
}

Product split_into_halves(LaunchStream queue, const Product& product, void* workspace) {
  Product split = product;
  split.a = split_form(product.a, split_a_piece, workspace);
  split.b = split_form(product.b, split_b_piece,
                       static_cast<std::byte*>(workspace) + bytes_of(split.a, product.m()));
  const Split a{product.a, split.a};
  const Split b{product.b, split.b};
  const std::uint64_t row_threads =
      std::min<std::uint64_t>(32 * ceil_div(product.k(), 32 * 16), most_row_threads);
  launch(queue, split_rows_of_a, {{product.m()}, {row_threads}}, a, b);
  launch(queue, measure_columns_of_b, ColumnWork<measured_rows>::shape(product.k(), split.b.pitch),
         b);
  launch(queue, split_columns_of_b, ColumnWork<split_rows>::shape(product.k(), split.b.pitch / 2),
         b);
  return split;
}

}  // namespace gridrun::matmul
