// Copies parts of a and b into panels: the order in which a tile reads them, padded with zeros.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace gridrun::blocked_product {

struct Range {
  std::uint64_t first = 0;
  std::uint64_t size = 0;

  // Part `index` of those that it falls into at `step`.
  [[nodiscard]] Range part(std::uint64_t index, std::uint64_t step) const {
    return {first + (index * step), std::min(step, size - (index * step))};
  }
  [[nodiscard]] std::uint64_t parts(std::uint64_t step) const { return (size + step - 1) / step; }
};

// A row-major operand, read as the accumulator's type T.
template <class T>
struct Matrix {
  using Convert = void (*)(const void* elements, std::uint64_t first, std::size_t count, T* into);

  const void* elements;
  std::uint64_t columns;
  Convert convert;  // null if the elements serve as they are

  // Part of a row: in place, or converted into `buffer`.
  const T* read(std::uint64_t row, Range part, T* buffer) const {
    const std::uint64_t first = (row * columns) + part.first;
    if (!convert) return static_cast<const T*>(elements) + first;
    convert(elements, first, part.size, buffer);
    return buffer;
  }
};

constexpr std::size_t longest_packed_run = 256;

// One panel of up to Rows rows of a, as [depth][Rows].
template <class T, std::size_t Rows>
void pack_a_panel(const Matrix<T>& a, Range rows, Range depth, T* panel) {
  static constexpr std::array<T, longest_packed_run> zeros{};
  std::array<std::array<T, longest_packed_run>, Rows> buffers;
  std::array<const T*, Rows> from;
  for (std::uint64_t index = 0; index < depth.parts(longest_packed_run); ++index) {
    const Range run = depth.part(index, longest_packed_run);
    for (std::size_t row = 0; row < Rows; ++row) {
      from[row] =
          row < rows.size ? a.read(rows.first + row, run, buffers[row].data()) : zeros.data();
    }
    for (std::size_t k = 0; k < run.size; ++k, panel += Rows) {
#pragma GCC unroll 16
      for (std::size_t row = 0; row < Rows; ++row) panel[row] = from[row][k];
    }
  }
}

// Panels of b, each as [depth][Columns], `panel_size` elements apart.
template <class T, std::size_t Columns>
void pack_b_panels(const Matrix<T>& b, Range depth, Range columns, T* panels,
                   std::size_t panel_size) {
  static_assert(longest_packed_run % Columns == 0);
  std::array<T, longest_packed_run> buffer;
  for (std::uint64_t k = 0; k < depth.size; ++k) {
    T* into = panels + (k * Columns);
    for (std::uint64_t index = 0; index < columns.parts(longest_packed_run); ++index) {
      const Range run = columns.part(index, longest_packed_run);
      const T* from = b.read(depth.first + k, run, buffer.data());
      std::size_t left = run.size;
      for (; left >= Columns; left -= Columns, from += Columns, into += panel_size) {
        std::memcpy(into, from, Columns * sizeof(T));
      }
      if (left == 0) continue;
      std::memset(into, 0, Columns * sizeof(T));
      std::memcpy(into, from, left * sizeof(T));
    }
  }
}

}  // namespace gridrun::blocked_product
