#include "numeric/tensor_product.hpp"

#include <gtest/gtest.h>

#include "numeric/simd.hpp"
#include "numeric/tensor_samples.hpp"

namespace gridrun::test {
namespace {

// The vector code at each width that this processor has, against the definition.
void expect_same_as_plain_model(const tensor::Product& product) {
  std::vector<std::uint32_t> wanted(product.m * product.n);
  for (std::uint64_t i = 0; i < product.m * product.n; ++i) {
    wanted[i] = bits_of(tensor::element(product, i / product.n, i % product.n));
  }
  const SimdLevel widest = simd_level();
  for (const SimdLevel level : {SimdLevel::portable, SimdLevel::avx2, SimdLevel::avx512}) {
    if (level > widest) break;
    simd_level() = level;
    const std::vector<float> got = modelled(product);
    EXPECT_EQ(std::memcmp(got.data(), wanted.data(), 4 * got.size()), 0)
        << "at level " << static_cast<int>(level);
  }
  simd_level() = widest;
}

TEST(TensorProduct, EqualsThePlainModelOnEveryKindOfValue) {
  for (const RecordedFormat& recorded : recorded_formats) {
    for (int i = 0; i < kinds_of_values * value_levels; i += 3) {
      SCOPED_TRACE(testing::Message() << name_of(recorded.dtype) << ", sample " << i);
      SampledProduct sample(recorded.format, static_cast<Values>(i / value_levels),
                            i % value_levels, 3, 19, 150);
      const tensor::Chip& chip = tensor::chips[i % tensor::chips.size()];
      sample.product.adder = chip.adder(recorded.format).value_or(sample.product.adder);
      sample.product.chain_length = i % 5 == 0 ? 96 : 0;
      expect_same_as_plain_model(sample.product);
    }
  }
}

TEST(TensorProduct, TakesAnyShapeAndPitch) {
  const SampledProduct sample(tensor::bf16, Values::usual, 0, 260, 270, 200);
  using Size = std::array<std::uint64_t, 3>;
  for (const auto [m, n, k] :
       {Size{1, 1, 1}, Size{5, 7, 0}, Size{257, 5, 17}, Size{3, 270, 65}, Size{33, 65, 200}}) {
    SCOPED_TRACE(testing::Message() << m << " x " << n << " x " << k);
    tensor::Product product = sample.product;
    product.m = m;
    product.n = n;
    product.k = k;
    expect_same_as_plain_model(product);
  }
}

TEST(TensorProduct, LargeSmallAndNanRowsStayInTheVectorCode) {
  constexpr std::size_t size = 64;
  std::vector<Bf16> a;
  std::vector<Bf16> b;
  for (std::size_t i = 0; i < size * size; ++i) {
    const auto value = static_cast<float>(i % 23) - 11;
    a.push_back(to_bf16(std::ldexp(value, static_cast<int>(i / size) - 90)));
    b.push_back(to_bf16(std::ldexp(value, 60)));
  }
  a[70] = to_bf16(NAN);
  const tensor::Product product{
      tensor::bf16, tensor::hopper.half, {a.data(), size}, {b.data(), size}, size, size, size};
  std::vector<float> c(size * size);
  EXPECT_EQ(tensor::multiply(product, c.data()), 0);
  expect_same_as_plain_model(product);
  a[200] = to_bf16(HUGE_VALF);
  EXPECT_EQ(tensor::multiply(product, c.data()), size);
}

}  // namespace
}  // namespace gridrun::test
