#include "numeric/cpu_product.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "base/parallel.hpp"
#include "numeric/element.hpp"
#include "numeric/product_blocking.hpp"
#include "numeric/simd.hpp"

namespace gridrun::test {
namespace {

struct ProductSize {
  std::uint64_t m, n, k;
};

template <class Element>
using ChainType = std::conditional_t<is_half<Element>, float, Element>;

template <class Element>
std::vector<Element> random_factors(std::uint64_t count, std::minstd_rand& random) {
  std::vector<Element> factors(count);
  // A short period that no size shares keeps the large examples quick to make.
  constexpr std::uint64_t period = 10'007;
  for (std::uint64_t i = 0; i < std::min(count, period); ++i) {
    if constexpr (std::is_integral_v<Element>) {
      factors[i] = static_cast<Element>(random() * 2654435761U);
    } else {
      factors[i] = round_to<Element>((static_cast<double>(random()) / 1e9) - 1);
    }
  }
  for (std::uint64_t i = period; i < count; i += period) {
    std::copy_n(factors.begin(), std::min(period, count - i), &factors[i]);
  }
  return factors;
}

template <class Element>
ChainType<Element> plain_chain(const Element* a, const Element* b, ProductSize size,
                               bool magnitudes) {
  using T = ChainType<Element>;
  T sum = 0;
  for (std::uint64_t k = 0; k < size.k; ++k, ++a, b += size.n) {
    if constexpr (std::is_integral_v<T>) {
      sum += *a * *b;
    } else {
      const auto factor = [&](Element element) {
        const auto value = static_cast<T>(to_double(element));
        if (!magnitudes || std::isnan(value) || value == 0) return value;
        return std::max(std::abs(value), std::numeric_limits<T>::min());
      };
      sum = std::fma(factor(*a), factor(*b), sum);
    }
  }
  return std::isnan(sum) ? std::numeric_limits<T>::quiet_NaN() : sum + 0;
}

// Compares every `step`th element of the portable product with the chain, and all of each wider
// level's product with the portable one.
template <class Element>
void expect_chain(Dtype dtype, ProductSize size, const std::vector<Element>& a,
                  const std::vector<Element>& b, bool magnitudes, std::uint64_t step = 1) {
  using T = ChainType<Element>;
  SCOPED_TRACE(testing::Message() << name_of(dtype) << (magnitudes ? " magnitudes " : " ") << size.m
                                  << " x " << size.n << " x " << size.k);
  const std::uint64_t count = size.m * size.n;
  const SimdLevel widest = simd_level();
  std::vector<T> portable;
  for (int level = 0; level <= static_cast<int>(widest); ++level) {
    simd_level() = static_cast<SimdLevel>(level);
    std::vector<T> c(count + 1, T{77});
    const ProductOperands operands{dtype, a.data(), b.data(), size.m, size.n, size.k};
    (magnitudes ? cpu_magnitude_product : cpu_product)(operands, c.data());
    if (level == 0) portable = c;
    EXPECT_EQ(std::memcmp(c.data(), portable.data(), c.size() * sizeof(T)), 0) << "level " << level;
  }
  std::uint64_t wrong = portable.back() == T{77} ? 0 : 1;
  for (std::uint64_t i = 0; i < count; i += step) {
    const T want =
        size.k == 0 ? T{0} : plain_chain(&a[i / size.n * size.k], &b[i % size.n], size, magnitudes);
    wrong += bits_of(portable[i]) == bits_of(want) ? 0 : 1;
  }
  EXPECT_EQ(wrong, 0U);
}

template <class Element>
void expect_chain_on_random(Dtype dtype, ProductSize size, std::uint64_t step = 1) {
  std::minstd_rand random(size.m + size.k + 1);
  const auto a = random_factors<Element>(size.m * size.k, random);
  const auto b = random_factors<Element>(size.k * size.n, random);
  expect_chain(dtype, size, a, b, false, step);
  if (!is_integer(dtype) && step == 1) expect_chain(dtype, size, a, b, true);
}

template <class Element>
void expect_chain_on_special_values(Dtype dtype, double tiny) {
  std::vector<Element> values;
  for (const double value : {0.0, -0.0, 1.0, -1.0, tiny, -tiny, HUGE_VAL, -HUGE_VAL}) {
    values.push_back(round_to<Element>(value));
  }
  values.push_back(std::bit_cast<Element>(std::numeric_limits<BitsOf<Element>>::max()));  // a NaN
  // Every pair of values is a row of a and a column of b.
  const std::size_t pairs = values.size() * values.size();
  std::vector<Element> a(2 * pairs);
  std::vector<Element> b(2 * pairs);
  for (std::size_t i = 0; i < pairs; ++i) {
    a[2 * i] = b[i] = values[i / values.size()];
    a[(2 * i) + 1] = b[pairs + i] = values[i % values.size()];
  }
  for (const bool magnitudes : {false, true}) {
    expect_chain(dtype, {pairs, pairs, 2}, a, b, magnitudes);
    expect_chain<Element>(dtype, {1, 1, 1}, {values[4]}, {values[5]}, magnitudes);
    expect_chain<Element>(dtype, {1, 1, 1}, {values[2]}, {values.back()}, magnitudes);
  }
}

TEST(CpuProduct, EqualsTheChainOnAwkwardSizes) {
  const std::vector<ProductSize> sizes = {{0, 5, 3},     {5, 0, 3},    {4, 5, 0},    {1, 1, 700},
                                          {1, 300, 5},   {300, 1, 6},  {12, 32, 4},  {25, 65, 1},
                                          {13, 33, 771}, {2, 3, 6001}, {61, 270, 19}};
  for (const ProductSize size : sizes) {
    expect_chain_on_random<float>(Dtype::f32, size);
    expect_chain_on_random<double>(Dtype::f64, size);
    expect_chain_on_random<F16>(Dtype::f16, size);
    expect_chain_on_random<Bf16>(Dtype::bf16, size);
    expect_chain_on_random<std::uint32_t>(Dtype::i32, size);
  }
}

TEST(CpuProduct, KeepsSubnormalsAndCanonicalisesZerosAndNans) {
  expect_chain_on_special_values<float>(Dtype::tf32, 1e-45);
  expect_chain_on_special_values<double>(Dtype::f64, 5e-324);
  expect_chain_on_special_values<F16>(Dtype::f16, 6e-8);
  expect_chain_on_special_values<Bf16>(Dtype::bf16, 1e-40);
}

TEST(CpuProduct, EqualsTheChainAcrossStagesAndThreads) {
  const unsigned threads = thread_count();
  set_thread_count(5);
  for (const ProductSize size : {ProductSize{4300, 7, 1530}, ProductSize{5, 4300, 1530}}) {
    const blocked_product::Box whole{{0, size.m}, {0, size.n}, {0, size.k}};
    EXPECT_GT(blocked_product::Blocking(whole, 12, 32, 4).stage_count(), 2U);
    expect_chain_on_random<float>(Dtype::f32, size, 11);
    expect_chain_on_random<double>(Dtype::f64, size, 11);
  }
  expect_chain_on_random<float>(Dtype::f32, {203, 1100, 130}, 7);
  expect_chain_on_random<Bf16>(Dtype::bf16, {3, 5, 420'000}, 2);
  set_thread_count(threads);
}

}  // namespace
}  // namespace gridrun::test
