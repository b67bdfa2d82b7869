#include "ptx/matrix/dot_product.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "numeric/simd.hpp"
#include "ptx/arithmetic/soft_float.hpp"

namespace gridrun::ptx::matrix {

using arithmetic::FloatFormat;
using arithmetic::Real;
using arithmetic::Rounding;

tensor::Format tensor_format(const arithmetic::Type& type) {
  const FloatFormat format = type.format;
  return {type.width / 8, format.exponent_bits, format.fraction_bits,
          type.width - 1 - format.exponent_bits - format.fraction_bits, format.has_infinity};
}

Bits converted(Bits bits, FloatFormat from, FloatFormat to) {
  return from == to ? bits : encode(decode(bits, from), to, Rounding::nearest);
}

Bits tensor_dot(Factors a, Factors b, Bits c, FloatFormat sum, int group) {
  tensor::Adder adder = tensor::hopper.half;
  adder.group = group;
  if (sum == arithmetic::f32) return tensor::chain(adder, c, a, b);
  // An f16 sum is aligned in the same way, but rounded to the nearest.
  const auto exact = tensor::aligned_sum(adder, tensor::decode(c, tensor::f16), a, b);
  if (!exact) {
    return converted(tensor::chain(adder, converted(c, sum, arithmetic::f32), a, b),
                     arithmetic::f32, sum);
  }
  const Real value{static_cast<Bits>(std::abs(exact->total)), exact->scale, exact->total < 0};
  const Bits bits = encode(value, sum, Rounding::nearest);
  return bits == sum.sign() ? 0 : bits;
}

Bits widened_dot(Factors a, Factors b, Bits c, FloatFormat sum) {
  const std::size_t count = a.size() / 2;
  Bits products = 0;
  for (const std::size_t first : {0, 2}) {
    std::array<tensor::Factor, 16> left;
    std::array<tensor::Factor, 16> right;
    for (std::size_t i = 0; i < count; ++i) {
      left.at(i) = a[first + (i / 2 * 4) + (i % 2)];
      right.at(i) = b[first + (i / 2 * 4) + (i % 2)];
    }
    products = tensor_dot({left.data(), count}, {right.data(), count}, products, sum, 16);
  }
  return encode(sum_of(decode(c, sum), decode(products, sum), Rounding::nearest), sum,
                Rounding::nearest);
}

Bits four_term_dot(std::span<const Bits> a, std::span<const Bits> b, Bits c, FloatFormat result) {
  const auto value = [](Bits bits) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  };
  const auto product = [&](int i) { return value(a[i]) * value(b[i]); };  // exact
  const float total = result == arithmetic::f16
                          ? value(c) + (product(0) + product(1)) + (product(2) + product(3))
                          : value(c) + (0.0F + product(0) + product(1) + product(2) + product(3));
  return std::isnan(total) ? tensor::nan_bits : std::bit_cast<std::uint32_t>(total);
}

Bits f64_dot(std::span<const Bits> a, std::span<const Bits> b, Bits c, Rounding rounding) {
  const auto value = [](Bits bits) { return std::bit_cast<double>(bits); };
  return vectorised([&] {  // for the processor's own fma
    for (std::size_t i = 0; i < a.size(); ++i) {
      const double nearest = std::fma(value(a[i]), value(b[i]), value(c));
      const bool will_do = rounding == Rounding::nearest && !std::isnan(nearest);
      c = will_do ? std::bit_cast<Bits>(nearest) : fused_f64(a[i], b[i], c, rounding);
    }
    return c;
  });
}

}  // namespace gridrun::ptx::matrix
