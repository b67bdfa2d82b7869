#include "numeric/product_sums.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "numeric/tensor_samples.hpp"

namespace gridrun::test {
namespace {

const Summation on_hopper{&tensor::hopper};

// All sums, which the fast code and the plain definitions must agree on.
std::vector<std::byte> agreed_sums(const ProductOperands& operands, const Summation& summation) {
  std::vector<std::uint64_t> indices(operands.m * operands.n);
  std::iota(indices.begin(), indices.end(), 0);
  std::vector<std::byte> fast(indices.size() * size_of(accumulator_dtype(operands.dtype)));
  std::vector<std::byte> plain(fast.size());
  sum_products(operands, summation, fast.data());
  sum_products_at(operands, summation, indices, plain.data());
  EXPECT_TRUE(fast == plain);
  return fast;
}

std::vector<float> f32_sums(Dtype dtype, const Summation& summation, const std::vector<float>& a,
                            const std::vector<float>& b, std::uint64_t k) {
  const auto bytes =
      agreed_sums({dtype, a.data(), b.data(), a.size() / k, b.size() / k, k}, summation);
  const std::span<const float> sums = elements_of<float>(ConstBytes(bytes));
  return {sums.begin(), sums.end()};
}

TEST(ProductSums, FastAndPlainAgreeInEveryOrder) {
  constexpr std::uint64_t k = 300;
  const auto cases = std::to_array<std::pair<Dtype, tensor::Format>>({{Dtype::f32, tensor::f32},
                                                                      {Dtype::f16x3, tensor::f32},
                                                                      {Dtype::i32, tensor::f32},
                                                                      {Dtype::tf32, tensor::tf32},
                                                                      {Dtype::f16, tensor::f16},
                                                                      {Dtype::bf16, tensor::bf16},
                                                                      {Dtype::f8e4m3, tensor::e4m3},
                                                                      {Dtype::f8e5m2, tensor::e5m2},
                                                                      {Dtype::i8, tensor::e5m2}});
  for (const auto& [dtype, format] : cases) {
    for (const Values kind : {Values::usual, Values::wide, Values::special, Values::underflowing}) {
      SCOPED_TRACE(testing::Message() << name_of(dtype) << ", kind " << static_cast<int>(kind));
      const SampledProduct sample(format, kind, 15, 5, 7, k);
      const ProductOperands operands{dtype, sample.a.data(), sample.b.data(), 5, 7, k};
      for (const auto& splits : {std::vector<std::uint64_t>{}, {128, 256}}) {
        agreed_sums(operands, {.splits = splits});
        if (has_model(tensor::hopper, dtype)) agreed_sums(operands, {&tensor::hopper, 128, splits});
      }
    }
  }
}

TEST(ProductSums, RangesAreSummedApart) {
  std::vector<float> a(256, 1);
  a[0] = 0x1p24F;
  const std::vector<float> ones(256, 1);
  EXPECT_EQ(f32_sums(Dtype::f32, {}, a, ones, 256)[0], 0x1p24F);
  EXPECT_EQ(f32_sums(Dtype::f32, {.splits = {128}}, a, ones, 256)[0], 0x1p24F + 128);
}

TEST(F16x3, IsCloserThanTheFmaChainAtAnyScale) {
  constexpr std::uint64_t size = 12;
  constexpr std::uint64_t k = 2048;
  std::minstd_rand random(size);  // NOLINT(bugprone-random-generator-seed)
  const auto draw = [&](std::uint64_t line) {
    return std::ldexp((static_cast<float>(random()) * 0x1p-30F) - 1,
                      (static_cast<int>(line) * 10) - 55);
  };
  std::vector<float> a(size * k);
  std::vector<float> b(size * k);
  for (std::uint64_t i = 0; i < size * k; ++i) {
    a[i] = draw(i / k);
    b[i] = draw(i % size);
  }
  const auto error = [&](const std::vector<float>& c) {
    double squares = 0;
    for (std::uint64_t i = 0; i < c.size(); ++i) {
      double exact = 0;
      for (std::uint64_t l = 0; l < k; ++l)
        exact += double{a[(i / size * k) + l]} * b[(l * size) + (i % size)];
      squares += std::pow(
          std::ldexp(c[i] - exact, 110 - static_cast<int>(10 * ((i / size) + (i % size)))), 2);
    }
    return std::sqrt(squares);
  };
  EXPECT_LT(2 * error(f32_sums(Dtype::f16x3, on_hopper, a, b, k)),
            error(f32_sums(Dtype::f32, {}, a, b, k)));
}

// Each product x y, beside a 1 in its row and its column that meets a 0.
TEST(F16x3, GivesIeeesZerosInfinitiesAndNans) {
  const std::vector<float> values{0,       -0.0F, 1.0001F,   -0.9999F,   1e-30F,
                                  -1e-44F, 3e38F, HUGE_VALF, -HUGE_VALF, NAN};
  for (const float x : values) {
    for (const float y : values) {
      if (std::isfinite(x) && std::isfinite(y) && x != 0 && y != 0) continue;
      SCOPED_TRACE(testing::Message() << x << " * " << y);
      for (const float beside : {0.0F, 1.0F}) {
        const float got = f32_sums(Dtype::f16x3, on_hopper, {x, beside, 0}, {y, 0, beside}, 3)[0];
        EXPECT_EQ(bits_of(got), bits_of(round_to<float>((x * y) + 0)));
      }
    }
  }
}

TEST(F16x3, OverflowsAndUnderflowsAsF32Does) {
  const auto product = [](float x, float y) {
    return f32_sums(Dtype::f16x3, on_hopper, {x}, {y}, 1)[0];
  };
  EXPECT_EQ(product(0x1p127F, -2), -HUGE_VALF);
  EXPECT_EQ(product(0x1p-149F, 0x1p127F), 0x1p-22F);
  EXPECT_EQ(product(0x1p-100F, 0x3p-49F), 0x3p-149F);
  EXPECT_EQ(bits_of(product(0x1p-149F, -0x1p-149F)), 0);
}

}  // namespace
}  // namespace gridrun::test
