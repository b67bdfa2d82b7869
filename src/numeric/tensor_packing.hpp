// Operands as the vector form of the tensor-core model reads them.
//
// The model does not change when a row of a or a column of b is scaled by a power of two, unless
// a sum overflows or is subnormal. So each such line is scaled until its largest exponent is
// `largest_scaled_exponent`: then every product is an exact f32, and two exponents add in a byte.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/launch_shape.hpp"
#include "base/parallel.hpp"
#include "numeric/tensor_product.hpp"

namespace gridrun::tensor {

inline constexpr int largest_scaled_exponent = 23;
// The code of a nonzero factor is its scaled exponent plus this, from 64 to 127. That of a zero is
// 0, so that a zero product never has the largest sum of codes.
inline constexpr int code_bias = 127 - largest_scaled_exponent;
inline constexpr int widest_span = 63;

// Calls `visit(row)` for each row, on all cores if there is enough work to share.
template <class Visit>
void for_each_row(std::uint64_t rows, std::uint64_t columns, const Visit& visit) {
  const std::uint64_t in_task = 1 + ((1 << 18) / (columns + 64));
  parallel_for(ceil_div(rows, in_task), [&](std::uint64_t task, unsigned) {
    const std::uint64_t end = std::min(rows, (task + 1) * in_task);
    for (std::uint64_t row = task * in_task; row < end; ++row) visit(row);
  });
}

// Copies `count` elements of a row, from `column` on, into the low bytes of words.
inline void read_words(const Matrix& matrix, const Format& format, std::uint64_t row,
                       std::uint64_t column, std::size_t count, std::uint32_t* words) {
  const auto read = [&]<class T>(T) {
    const T* const from = static_cast<const T*>(matrix.data) + (row * matrix.pitch) + column;
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) words[i] = from[i];
  };
  if (format.bytes == 1) read(std::uint8_t{});
  if (format.bytes == 2) read(std::uint16_t{});
  if (format.bytes == 4) read(std::uint32_t{});
}

inline std::uint32_t magnitude_of(std::uint32_t bits, const Format& format) {
  return (bits >> format.ignored_bits) &
         ((1U << (format.exponent_bits + format.fraction_bits)) - 1);
}

// A row of a or a column of b.
struct Line {
  int lowest = 0;  // exponent of a nonzero factor
  int highest = 0;
  bool has_nan = false;
  bool packable = true;

  Line() = default;

  // From its smallest nonzero magnitude and its largest.
  Line(const Format& format, std::uint32_t smallest, std::uint32_t largest) {
    if (largest == 0) return;
    const Factor top = decode(largest << format.ignored_bits, format);
    lowest = decode(smallest << format.ignored_bits, format).exponent;
    highest = top.exponent;
    has_nan = top.kind == Factor::Kind::nan;
    packable = top.finite() && highest - lowest <= widest_span;
  }
};

// Scales a factor of a line whose largest exponent is `highest`. It selects instead of branching,
// so that loops over it vectorise. A line that is not packable gets finite values of no meaning.
inline void pack_factor(std::uint32_t bits, const Format& format, int highest, float& value,
                        std::uint32_t& code) {
  const auto magnitude = static_cast<int>(magnitude_of(bits, format));
  const int field = std::max(magnitude >> format.fraction_bits, 1);
  const int significand = magnitude - ((field - 1) << format.fraction_bits);
  const int exponent =
      largest_scaled_exponent - std::min(highest - (field - format.bias()), widest_span);
  const std::uint32_t sign = (bits << (32 - (8 * format.bytes))) & (1U << 31);
  const auto unit = static_cast<std::uint32_t>(exponent - format.fraction_bits + 127) << 23;
  value = static_cast<float>(significand) * std::bit_cast<float>(sign | unit);
  code = magnitude == 0 ? 0 : exponent + code_bias;
}

}  // namespace gridrun::tensor
