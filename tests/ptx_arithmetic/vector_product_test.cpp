// Holds the vector form of a tensor-core product to the definition, up to the values it declines.
#include "ptx/matrix/vector_product.hpp"

#include <gmock/gmock.h>

#include <random>

namespace gridrun::ptx::matrix {
namespace {

// Exponents are near `exponent`. Fractions are often all ones, which makes the largest sums.
void pick_values(std::mt19937& random, const tensor::Format& format, int exponent, bool any_sign,
                 WordMatrix::Words& words, int count) {
  const std::uint32_t ones = (1U << format.fraction_bits) - 1;
  const unsigned spread = any_sign ? 1 + (random() % 12) : 1;
  for (int i = 0; i < count; ++i) {
    const int field = std::clamp(format.bias() + exponent - static_cast<int>(random() % spread), 0,
                                 2 * format.bias());
    std::uint32_t bits = (field << format.fraction_bits) | (any_sign ? random() & ones : ones);
    if (any_sign && random() % 8 == 0) bits = 0;
    if (any_sign) bits |= (random() % 2) << (format.exponent_bits + format.fraction_bits);
    words.at(i) = (bits << format.ignored_bits) | (random() % (1U << format.ignored_bits));
  }
}

std::uint32_t by_definition(Shape shape, const tensor::Format& format, int group,
                            const WordMatrix::Words& a, const WordMatrix::Words& b, int element,
                            std::uint32_t sum) {
  std::vector<tensor::Factor> row;
  std::vector<tensor::Factor> column;
  for (int k = 0; k < shape.k; ++k) {
    row.push_back(tensor::decode(a.at((element / shape.n * shape.k) + k), format));
    column.push_back(tensor::decode(b.at((k * shape.n) + (element % shape.n)), format));
  }
  tensor::Adder adder = tensor::hopper.half;
  adder.group = group;
  return tensor::chain(adder, sum, row, column);
}

TEST(VectorProduct, GivesTheDefinitionsBitsOrDeclines) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed)
  const auto exponent_within = [&](int widest) {
    return static_cast<int>(random() % ((2 * widest) + 1)) - widest;
  };
  int taken = 0;
  constexpr int rounds = 900;
  for (int round = 0; round < rounds; ++round) {
    const tensor::Format format = std::array{tensor::f16, tensor::bf16, tensor::tf32}.at(round % 3);
    const Shape shape{8, 16, format == tensor::tf32 ? 8 : 16};
    const int group = format == tensor::tf32 ? 4 : 16;
    const int widest = std::min(55, format.bias() + 3);
    const int of_a = exponent_within(widest);
    const int of_b = round % 2 == 0 ? of_a : exponent_within(widest);
    const bool any_sign = round % 5 != 0;
    WordMatrix::Words a{};
    WordMatrix::Words b{};
    WordMatrix::Words before{};
    pick_values(random, format, of_a, any_sign, a, shape.m * shape.k);
    pick_values(random, format, of_b, any_sign, b, shape.k * shape.n);
    pick_values(random, tensor::f32, of_a + of_b + exponent_within(round % 30), any_sign, before,
                shape.m * shape.n);
    WordMatrix::Words c = before;
    if (!add_tensor_products(shape, format, group, a, b, c)) continue;
    ++taken;
    for (int i = 0; i < shape.m * shape.n; ++i) {
      ASSERT_EQ(c.at(i), by_definition(shape, format, group, a, b, i, before.at(i))) << round;
    }
  }
  EXPECT_GT(taken, rounds / 2);
  EXPECT_LT(taken, rounds);
}

}  // namespace
}  // namespace gridrun::ptx::matrix
