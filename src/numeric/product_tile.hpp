// The innermost loop of the CPU matrix product: a tile of c, held in vector registers. Lanes run
// along a row of c, so every element keeps its own chain in rising k at any vector width.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>
#include <type_traits>

#include "numeric/simd.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace gridrun::blocked_product {

constexpr std::size_t cache_line = 64;
// How far ahead of the loop b is fetched from L2 into L1.
constexpr std::size_t prefetch_bytes = 1024;
constexpr std::size_t largest_tile_bytes = 24 * cache_line;

template <class T, std::size_t Bytes>
struct Lanes {
  using Vector [[gnu::vector_size(Bytes)]] = T;
  Vector values;
};

// An instruction set gives the vector width, the tile's rows (each is two vectors) and
// sum = a * b + sum. Vectors go by reference, since by value their ABI differs between targets.
struct Portable {
  static constexpr std::size_t vector_bytes = 16;
  static constexpr std::size_t rows = 4;

  template <class T, class Vector>
  static void multiply_add(T a, const Vector& b, Vector& sum) {
    if constexpr (std::is_integral_v<T>) {
      sum += a * b;
    } else {
      for (std::size_t lane = 0; lane < sizeof b / sizeof a; ++lane) {
        sum[lane] = std::fma(a, b[lane], sum[lane]);
      }
    }
  }

  template <class Work>
  static void run(const Work& work) {
    work();
  }
};

#ifdef __x86_64__
struct Avx2 {
  static constexpr std::size_t vector_bytes = 32;
  static constexpr std::size_t rows = 6;

  template <class T, class Vector>
  [[GRIDRUN_AVX2]] static void multiply_add(T a, const Vector& b, Vector& sum) {
    if constexpr (std::is_same_v<T, float>) {
      sum = _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum);
    } else if constexpr (std::is_same_v<T, double>) {
      sum = _mm256_fmadd_pd(_mm256_set1_pd(a), b, sum);
    } else {
      sum += a * b;
    }
  }

  template <class Work>
  static void run(const Work& work) {
    run_with_avx2(work);
  }
};

struct Avx512 {
  static constexpr std::size_t vector_bytes = 64;
  static constexpr std::size_t rows = 12;

  template <class T, class Vector>
  [[GRIDRUN_AVX512]] static void multiply_add(T a, const Vector& b, Vector& sum) {
    if constexpr (std::is_same_v<T, float>) {
      sum = _mm512_fmadd_ps(_mm512_set1_ps(a), b, sum);
    } else if constexpr (std::is_same_v<T, double>) {
      sum = _mm512_fmadd_pd(_mm512_set1_pd(a), b, sum);
    } else {
      sum += a * b;
    }
  }

  template <class Work>
  static void run(const Work& work) {
    run_with_avx512(work);
  }
};
#endif

// The end of a chain: -0 becomes +0, and a NaN the positive quiet one.
template <class T>
T finished(T sum) {
  if constexpr (std::is_integral_v<T>) {
    return sum;
  } else {
    const T value = sum + T{0};
    return std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value;
  }
}

template <class T>
struct TileWork {
  const T* a;  // [depth][rows]
  const T* b;  // [depth][columns]
  std::size_t depth;
  T* c;
  std::size_t c_stride;
  bool starts_chain;
  bool ends_chain;
  const T* upcoming;  // is fetched into L2 meanwhile, a cache line for every four of `depth`
};

template <class T, class Isa>
struct Tile {
  static constexpr std::size_t lanes = Isa::vector_bytes / sizeof(T);
  static constexpr std::size_t rows = Isa::rows;
  static constexpr std::size_t columns = 2 * lanes;
  static_assert(rows * columns * sizeof(T) <= largest_tile_bytes);

  static void multiply(const TileWork<T>& work) {
    Isa::run([&] {
      accumulate(work);
      if (work.ends_chain) finish(work.c, work.c_stride);
    });
  }

 private:
  static constexpr std::size_t elements_per_line = cache_line / sizeof(T);
  using Vector = Lanes<T, Isa::vector_bytes>::Vector;
  using Sums = std::array<Lanes<T, Isa::vector_bytes>, 2 * rows>;

  // Loops over the sums are unrolled in full, which is what keeps them in registers.
  static void accumulate(const TileWork<T>& work) {
    T* const c = work.c;
    const std::size_t stride = work.c_stride;
    Sums sums;
#pragma GCC unroll 32
    for (std::size_t i = 0; i < sums.size(); ++i) {
      Vector start{};
      if (!work.starts_chain) {
        std::memcpy(&start, c + (i / 2 * stride) + (i % 2 * lanes), sizeof start);
      }
      sums[i].values = start;
    }
    const T* a = work.a;
    const T* b = work.b;
    const T* upcoming = work.upcoming;
    for (std::size_t left = work.depth / 4; left > 0; --left) {
      __builtin_prefetch(upcoming, 0, 2);
      upcoming += elements_per_line;
      // Unrolled, GCC reorders the steps and spills sums.
#pragma GCC unroll 1
      for (int k = 0; k < 4; ++k) step(a, b, sums);
    }
    for (std::size_t left = work.depth % 4; left > 0; --left) step(a, b, sums);
#pragma GCC unroll 32
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const Vector sum = sums[i].values;
      std::memcpy(c + (i / 2 * stride) + (i % 2 * lanes), &sum, sizeof sum);
    }
  }

  static void step(const T*& a, const T*& b, Sums& sums) {
    Vector left;
    Vector right;
    std::memcpy(&left, b, sizeof left);
    std::memcpy(&right, b + lanes, sizeof right);
    __builtin_prefetch(b + (prefetch_bytes / sizeof(T)));
    if (sizeof left == cache_line) __builtin_prefetch(b + lanes + (prefetch_bytes / sizeof(T)));
#pragma GCC unroll 16
    for (std::size_t row = 0; row < rows; ++row) {
      Isa::multiply_add(a[row], left, sums[2 * row].values);
      Isa::multiply_add(a[row], right, sums[(2 * row) + 1].values);
    }
    a += rows;
    b += columns;
  }

  static void finish(T* c, std::size_t stride) {
    for (std::size_t row = 0; row < rows; ++row, c += stride) {
#pragma omp simd
      for (std::size_t column = 0; column < columns; ++column) c[column] = finished(c[column]);
    }
  }
};

}  // namespace gridrun::blocked_product
