// The innermost loop of the tensor-core model: one group of products, for a few rows of c and a
// panel of four vectors of columns. A product costs four vector operations: multiply, scale to the
// group's unit, convert towards zero, and add as integers.
#pragma once

#include <array>
#include <cstdint>

#include "numeric/tensor_packing.hpp"

namespace gridrun::tensor {

inline constexpr std::size_t panel_vectors = 4;
// The stretch of k that is packed at a time. Every chip's group divides it.
inline constexpr std::size_t slice_depth = 64;

// A slice of one row of a. Each code is there four times, one in each byte.
struct RowSlice {
  std::array<float, slice_depth> values;
  std::array<std::uint32_t, slice_depth> codes;
};

// Vectors go by reference or in a struct, since by value their ABI differs between targets.
template <class T, std::size_t Bytes>
struct [[gnu::may_alias]] Wrapped {
  using Vector [[gnu::vector_size(Bytes)]] = T;
  Vector all;
};

template <std::size_t VectorBytes>
struct Panel {
  using Floats = Wrapped<float, VectorBytes>::Vector;
  using Ints = Wrapped<std::int32_t, VectorBytes>::Vector;
  using Words = Wrapped<std::uint32_t, VectorBytes>::Vector;
  using Codes = Wrapped<std::uint8_t, VectorBytes>::Vector;

  static constexpr std::size_t lanes = VectorBytes / sizeof(float);
  static constexpr std::size_t columns = panel_vectors * lanes;
  // As many as the vector registers can hold sums and scales for.
  static constexpr std::size_t rows = VectorBytes == 64 ? 2 : 1;

  // One row of b. Byte v of codes[l] belongs to lane l of vector v.
  struct alignas(VectorBytes) Factors {
    std::array<float, columns> values;
    std::array<std::uint32_t, lanes> codes;
  };

  // One row of c. A negative lane of `wrapped` means that an integer sum in that lane overflowed,
  // which takes a group of significands that are nearly all close to 2.
  struct alignas(VectorBytes) Sums {
    std::array<float, columns> values;
    std::array<std::int32_t, lanes> wrapped;
  };

  // These are inlined by force, or clang would compile them apart, without the wide vectors.
  //
  // Adds the groups in a slice's first `depth` to `rows` rows of c. Conversions to float must round
  // towards zero.
  [[gnu::always_inline]] static void add_slice(const Adder& adder, std::size_t depth,
                                               const RowSlice* a, const Factors* b, Sums* c) {
    for (std::size_t first = 0; first < depth; first += adder.group) {
      Parts parts;
      choose_scales(adder, first, a, b, c, parts);
      add_products(adder, first, a, b, parts);
      add_running_sums(adder, parts, c);
    }
  }

 private:
  // One vector of c.
  struct Part {
    Floats scale;  // 2^(aligned_bits - E)
    Ints products;
  };
  using Parts = std::array<Part, rows * panel_vectors>;

  // The vector of Ts that starts at `first`.
  template <class T, class First>
  static const auto& vector_at(const First& first) {
    return reinterpret_cast<const Wrapped<T, VectorBytes>&>(first).all;
  }

  template <class First>
  static void store(const Words& words, First& first) {
    reinterpret_cast<Wrapped<std::uint32_t, VectorBytes>&>(first).all = words;
  }

  [[gnu::always_inline]] static void choose_scales(const Adder& adder, std::size_t first,
                                                   const RowSlice* a, const Factors* b,
                                                   const Sums* c, Parts& parts) {
    // A zero product's sum of codes is at most this, which is too low to cut a running sum.
    constexpr std::uint8_t least_codes = 127;
    constexpr std::uint8_t codes_above_field = (2 * code_bias) - 127;
    std::array<Wrapped<std::uint8_t, VectorBytes>, rows> largest;
#pragma GCC unroll 2
    for (auto& codes : largest) codes.all = Codes{} + least_codes;
    for (std::size_t group_k = first; group_k < first + adder.group; group_k += 4) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < 4 * rows; ++i) {
        const std::size_t k = group_k + (i / rows);
        const Codes sums =
            Codes(Words{} + a[i % rows].codes[k]) + vector_at<std::uint8_t>(b[k].codes);
        const Codes before = largest[i % rows].all;
        largest[i % rows].all = sums > before ? sums : before;
      }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::size_t row = i / panel_vectors;
      const std::size_t vector = i % panel_vectors;
      const auto fields = Words(largest[row].all - codes_above_field);
      const Words moved = vector == 3 ? fields >> 1 : fields << (23 - (8 * (vector % 3)));
      const Words product = moved & 0x7f800000;
      const Words sum = vector_at<std::uint32_t>(c[row].values[vector * lanes]) & 0x7f800000;
      const Words top = product > sum ? product : sum;
      parts[i] = {Floats(((254U + adder.aligned_bits) << 23) - top), Ints{}};
    }
  }

  [[gnu::always_inline]] static void add_products(const Adder& adder, std::size_t first,
                                                  const RowSlice* a, const Factors* b,
                                                  Parts& parts) {
    for (std::size_t k = first; k < first + adder.group; ++k) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < parts.size(); ++i) {
        const Floats product = a[i / panel_vectors].values[k] *
                               vector_at<float>(b[k].values[i % panel_vectors * lanes]);
        parts[i].products += __builtin_convertvector(product * parts[i].scale, Ints);
      }
    }
  }

  [[gnu::always_inline]] static void add_running_sums(const Adder& adder, const Parts& parts,
                                                      Sums* c) {
    const std::uint32_t kept_bits = ~0U << (23 - adder.result_bits);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < parts.size(); ++i) {
      Sums& row = c[i / panel_vectors];
      float& first = row.values[i % panel_vectors * lanes];
      const auto& [scale, products] = parts[i];
      const Ints before = __builtin_convertvector(vector_at<float>(first) * scale, Ints);
      const auto total = Ints(Words(products) + Words(before));
      const auto wrapped = Words((total ^ before) & (total ^ products));
      store(vector_at<std::uint32_t>(row.wrapped) | wrapped, row.wrapped);
      const auto unit = Floats((254U << 23) - Words(scale));
      store(Words(__builtin_convertvector(total, Floats) * unit) & kept_bits, first);
    }
  }
};

}  // namespace gridrun::tensor
