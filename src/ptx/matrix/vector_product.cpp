#include "ptx/matrix/vector_product.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "numeric/simd.hpp"
#include "ptx/arithmetic/arithmetic.hpp"
#include "ptx/arithmetic/definitions.hpp"

namespace gridrun::ptx::matrix {
namespace {

using Words = WordMatrix::Words;
using Floats [[gnu::vector_size(32)]] = float;
using Ints [[gnu::vector_size(32)]] = std::int32_t;
using Doubles [[gnu::vector_size(64)]] = double;
using Longs [[gnu::vector_size(64)]] = std::int64_t;

constexpr int columns_at_once = sizeof(Floats) / sizeof(float);
constexpr std::size_t register_words = arithmetic::lane_count;
constexpr std::size_t most_registers = 8;
using RegisterWords = std::array<std::uint32_t, most_registers * register_words>;

// Within these, every product is an exact f32, and no sum overflows or is subnormal.
constexpr int widest_factor_exponent = 50;
constexpr int widest_sum_exponent = 2 * widest_factor_exponent;
constexpr int exponent_of_zero = -1000;

struct FloatMatrix {
  static constexpr std::size_t most_elements = std::size_t{32} * 16;
  std::array<float, most_elements> values;
  std::array<std::int32_t, most_elements> exponents;

  // Returns whether each is zero, or has an exponent within `widest`. It selects instead of
  // branching, so that it vectorises.
  bool decode(const Words& words, int count, tensor::Format format, int widest) {
    const int magnitude_bits = format.exponent_bits + format.fraction_bits;
    const int highest = std::min(widest, format.bias());
    int outside = 0;
#pragma omp simd reduction(| : outside)
    for (int i = 0; i < count; ++i) {
      const std::uint32_t bits = words[i] >> format.ignored_bits;
      const auto magnitude = static_cast<int>(bits & ((1U << magnitude_bits) - 1));
      const int field = std::max(magnitude >> format.fraction_bits, 1);
      const int significand = magnitude - ((field - 1) << format.fraction_bits);
      const int exponent = magnitude == 0 ? 0 : field - format.bias();
      const std::uint32_t unit =
          (bits >> magnitude_bits << 31) | ((exponent - format.fraction_bits + 127U) << 23);
      values[i] = static_cast<float>(significand) * std::bit_cast<float>(unit);
      exponents[i] = magnitude == 0 ? exponent_of_zero : exponent;
      outside |= (highest - exponent) | (exponent + widest);
    }
    return outside >= 0;
  }
};

template <class Vector>
void load_vector(Vector& vector, const void* first) {
  std::memcpy(&vector, first, sizeof vector);
}

// One group of products, for one row and `columns_at_once` columns.
struct Group {
  int in_a;
  int in_b;
  int in_c;
  int size;
  int columns;

  void add(const FloatMatrix& a, const FloatMatrix& b, const FloatMatrix& c, Words& result) const {
    Ints largest;
    load_vector(largest, &c.exponents[in_c]);
    largest = largest > -widest_sum_exponent ? largest : -widest_sum_exponent;
    for (int k = 0; k < size; ++k) {
      Ints exponents;
      load_vector(exponents, &b.exponents[in_b + (k * columns)]);
      exponents += a.exponents[in_a + k];
      largest = exponents > largest ? exponents : largest;
    }
    constexpr int aligned_bits = tensor::hopper.half.aligned_bits;
    const auto scale = Floats((127 + aligned_bits - largest) << 23);
    const auto unit = Floats((127 - aligned_bits + largest) << 23);
    Ints products{};  // each is below 2^27, and there are at most 16
    Floats values;
    for (int k = 0; k < size; ++k) {
      load_vector(values, &b.values[in_b + (k * columns)]);
      products += __builtin_convertvector(values * a.values[in_a + k] * scale, Ints);
    }
    load_vector(values, &c.values[in_c]);
    const Doubles total =
        __builtin_convertvector(products, Doubles) +
        __builtin_convertvector(__builtin_convertvector(values * scale, Ints), Doubles);
    constexpr std::int64_t bits_of_f32 = -(std::int64_t{1} << (52 - 23));
    values = __builtin_convertvector(Doubles(Longs(total) & bits_of_f32), Floats) * unit;
    std::memcpy(&result[in_c], &values, sizeof values);
  }
};

template <bool Differences>
void add_integer_row(Shape shape, const std::uint32_t* a, const std::uint32_t* b, Ints& sums) {
  for (int k = 0; k < shape.k; ++k, b += shape.n) {
    Ints values;
    load_vector(values, b);
    const auto factor = static_cast<std::int32_t>(a[k]);
    sums += Differences ? values ^ factor : values * factor;
  }
}

}  // namespace

WordMatrix::WordMatrix(const Fragment& fragment)
    : places_(fragment.elements.size()),
      register_count_(fragment.register_count),
      width_(fragment.type.width),
      is_signed_(fragment.type.is_signed()) {
  for (const auto [lane, register_index, shift, row, column] : fragment.elements) {
    places_.at((row * fragment.columns) + column) =
        (32 * ((register_index * register_words) + lane)) + shift;
  }
}

void WordMatrix::read(std::span<const void* const> registers, Words& words) const {
  RegisterWords all;
  for (int i = 0; i < register_count_; ++i) {
    std::memcpy(&all.at(i * register_words), registers[i], register_words * sizeof all[0]);
  }
  const auto mask = static_cast<std::uint32_t>(arithmetic::low_bits(width_));
  const std::uint32_t sign = is_signed_ ? 1U << (width_ - 1) : 0;
  vectorised([&, mask, sign, places = std::span(places_)] {
#pragma omp simd
    for (std::size_t i = 0; i < places.size(); ++i) {
      const unsigned place = places[i];
      words[i] = (((all[place / 32] >> (place % 32)) & mask) ^ sign) - sign;
    }
  });
}

void WordMatrix::write(const Words& words, std::span<void* const> registers) const {
  RegisterWords all;
  for (std::size_t i = 0; i < places_.size(); ++i) all[places_[i] / 32] = words[i];
  for (int i = 0; i < register_count_; ++i) {
    std::memcpy(registers[i], &all.at(i * register_words), register_words * sizeof all[0]);
  }
}

bool add_tensor_products(Shape shape, const tensor::Format& format, int group, const Words& a,
                         const Words& b, Words& c) {
  return vectorised([&, shape, group] {
    const auto [m, n, k] = shape;
    FloatMatrix left;
    FloatMatrix right;
    FloatMatrix sums;
    if (!left.decode(a, m * k, format, widest_factor_exponent)) return false;
    if (!right.decode(b, k * n, format, widest_factor_exponent)) return false;
    for (int first = 0; first < k; first += group) {
      if (!sums.decode(c, m * n, tensor::f32, widest_sum_exponent)) return false;
      for (int row = 0; row < m; ++row) {
        for (int column = 0; column < n; column += columns_at_once) {
          Group{(row * k) + first, (first * n) + column, (row * n) + column, group, n}.add(
              left, right, sums, c);
        }
      }
    }
    return true;
  });
}

void add_integer_products(Shape shape, const arithmetic::Form& form, const Words& a, const Words& b,
                          Words& c) {
  vectorised([&, shape, differences = form.has("xor"), saturates = form.has("satfinite")] {
    for (int first = 0; first < shape.m * shape.n; first += columns_at_once) {
      const std::uint32_t* row = &a[static_cast<std::size_t>(first / shape.n) * shape.k];
      Ints products{};
      differences ? add_integer_row<true>(shape, row, &b[first % shape.n], products)
                  : add_integer_row<false>(shape, row, &b[first % shape.n], products);
      for (int i = 0; i < columns_at_once; ++i) {
        const std::int64_t sum = std::int64_t{products[i]} + static_cast<int>(c[first + i]);
        c[first + i] = saturates ? arithmetic::saturated(sum, 32, true) : sum;
      }
    }
  });
}

}  // namespace gridrun::ptx::matrix
