#include <array>
#include <span>
#include <string>
#include <tuple>

#include "base/parallel.hpp"
#include "kernels/matmul.hpp"
#include "support/gpu.hpp"
#include "tests/kernels/defined_arithmetic.hpp"
#include "tests/kernels/fenced_array.hpp"

namespace gridrun::test {
namespace {

struct ProductCase {
  std::size_t m;
  std::size_t n;
  std::size_t k;
  unsigned multiprocessors = 0;
};

// With two multiprocessors, each Hopper tile shape wins at least one of these, and the large ones
// take several tiles to a block. The first of a pair has aligned rows; the second needs repacking.
constexpr auto hopper_edge_cases = std::to_array<ProductCase>({
    {500, 248, 136, 2},
    {499, 251, 133, 2},
    {1000, 120, 136, 2},
    {997, 117, 133, 2},
    {250, 120, 264, 2},
    {253, 117, 69, 2},
    {120, 120, 520, 2},
    {119, 121, 69, 2},
    {56, 24, 1032, 2},
    {57, 23, 69, 2},
});

// The first two take the large tile of the older GPUs' kernels, and the others the small one.
constexpr auto older_edge_cases = std::to_array<ProductCase>({
    {260, 136, 168, 2},
    {259, 133, 37, 2},
    {70, 72, 168},
    {71, 69, 37},
});

constexpr auto degenerate_cases = std::to_array<ProductCase>({
    {1, 1, 1},
    {33, 31, 0},
    {70, 130, 1},
    {1, 1000, 33},
    {1000, 1, 33},
    {3, 9, 9},
    {40, 100, 64},
    {65, 65, 65},
    {2200, 70, 17},
});

// Multiples of `unit` up to 2 in size. They fit bf16, and their sums of products fit f32, so that
// tensor cores owe an exact answer too.
template <class T>
std::vector<T> random_multiples(float unit, std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto most = static_cast<int>(2 / unit);
  std::uniform_int_distribution<int> multiple(-most, most);
  std::vector<T> values(count);
  for (T& value : values) value = stored<T>(unit * static_cast<float>(multiple(random)));
  return values;
}

template <class T>
std::vector<T> chained_product(const ProductCase& size, const std::vector<T>& a,
                               const std::vector<T>& b) {
  std::vector<T> c(size.m * size.n);
  parallel_for(size.m, [&](std::uint64_t i, unsigned) {
    for (std::size_t j = 0; j < size.n; ++j) {
      const auto zero = computable(T{});
      auto sum = zero;
      for (std::size_t k = 0; k < size.k; ++k) {
        const auto left = computable(a[(i * size.k) + k]);
        const auto right = computable(b[(k * size.n) + j]);
        if constexpr (std::is_integral_v<T>) {
          sum += left * right;
        } else {
          sum = std::fma(left, right, sum);
        }
      }
      c[(i * size.n) + j] = stored<T>(sum + zero);
    }
  });
  return c;
}

// A dtype and a highest architecture.
using KernelPath = std::tuple<Dtype, int>;

template <class T>
void expect_product(KernelPath path, const ProductCase& size, const std::vector<T>& a,
                    const std::vector<T>& b) {
  SCOPED_TRACE(testing::Message() << size.m << " x " << size.n << " x " << size.k);
  const auto [dtype, highest_architecture] = path;
  const FencedArray<T> gpu_a(a);
  const FencedArray<T> gpu_b(b);
  const FencedArray<T> c(size.m * size.n);
  MatmulArguments arguments{dtype, gpu_a.data(), gpu_b.data(), c.data(), size.m, size.n, size.k};
  arguments.highest_architecture = highest_architecture;
  arguments.multiprocessors = size.multiprocessors;
  const FencedArray<std::uint8_t> workspace(tuned_workspace_bytes(arguments));
  arguments.workspace = workspace.data();
  launch_tuned({}, arguments);
  EXPECT_TRUE(c.holds(chained_product(size, a, b)));
  EXPECT_TRUE(workspace.fences_intact());
}

template <class T>
void expect_chained_product(KernelPath path, const ProductCase& size) {
  expect_product(path, size, random_numbers<T>(size.m * size.k, 1),
                 random_numbers<T>(size.k * size.n, 2));
}

template <class T>
void expect_exact_product(KernelPath path, const ProductCase& size) {
  expect_product(path, size, random_multiples<T>(0x1p-6F, size.m * size.k, 1),
                 random_multiples<T>(0.5F, size.k * size.n, 2));
}

void expect_random_products(KernelPath path, std::span<const ProductCase> sizes) {
  for (const ProductCase& size : sizes) {
    switch (std::get<Dtype>(path)) {
      case Dtype::f32: expect_chained_product<float>(path, size); break;
      case Dtype::f64: expect_chained_product<double>(path, size); break;
      case Dtype::i32: expect_chained_product<std::int32_t>(path, size); break;
      case Dtype::f16: expect_exact_product<F16>(path, size); break;
      case Dtype::bf16: expect_exact_product<Bf16>(path, size); break;
      default: expect_exact_product<float>(path, size); break;
    }
  }
}

// Even rows of c underflow to -0 or to subnormals, and two others meet an infinity and a NaN.
template <class T>
void expect_special_values(KernelPath path) {
  using Limits = std::numeric_limits<T>;
  const ProductCase size{20, 24, 32};
  std::vector<T> a = random_numbers<T>(size.m * size.k, 1);
  std::vector<T> b = random_numbers<T>(size.k * size.n, 2);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (i / size.k % 2 == 0) a[i] = Limits::denorm_min() * (i / size.k % 4 == 0 ? 1 : 1000);
  }
  for (std::size_t k = 0; k < size.k; ++k) b[k * size.n] = T{-0.25};
  a[size.k + 3] = Limits::infinity();
  a[size.k + 20] = -Limits::infinity();
  a[(3 * size.k) + 5] = -Limits::signaling_NaN();
  expect_product(path, size, a, b);
}

class TunedMatmulPath : public testing::TestWithParam<KernelPath> {};

TEST_P(TunedMatmulPath, EveryTileShapeIsRightAtItsEdges) {
  GRIDRUN_NEEDS_GPU();
  if (std::get<int>(GetParam()) == 0) expect_random_products(GetParam(), hopper_edge_cases);
  expect_random_products(GetParam(), older_edge_cases);
}

TEST_P(TunedMatmulPath, TakesThinAndEmptyProducts) {
  GRIDRUN_NEEDS_GPU();
  expect_random_products(GetParam(), degenerate_cases);
}

std::string name_of_path(const testing::TestParamInfo<KernelPath>& path) {
  const auto [dtype, architecture] = path.param;
  return std::string(name_of(dtype)) +
         (architecture == 0 ? "_best" : "_sm" + std::to_string(architecture));
}

INSTANTIATE_TEST_SUITE_P(, TunedMatmulPath,
                         testing::Combine(testing::Values(Dtype::f32, Dtype::f64, Dtype::i32,
                                                          Dtype::f16, Dtype::bf16, Dtype::tf32),
                                          testing::Values(0, 80, 75)),
                         name_of_path);

TEST(TunedMatmul, KeepsSubnormalsAndStoresOneZeroAndOneNan) {
  GRIDRUN_NEEDS_GPU();
  for (const int architecture : {0, 80, 75}) {
    SCOPED_TRACE(architecture);
    expect_special_values<float>({Dtype::f32, architecture});
    expect_special_values<double>({Dtype::f64, architecture});
  }
}

TEST(TunedMatmul, LoadingWritesNothing) {
  GRIDRUN_NEEDS_GPU();
  constexpr std::size_t size = 33;
  const FencedArray<float> inputs(random_numbers<float>(size * size, 1));
  const FencedArray<float> c(size * size);
  MatmulArguments arguments{Dtype::tf32, inputs.data(), inputs.data(), c.data(), size, size, size};
  const FencedArray<std::uint8_t> workspace(tuned_workspace_bytes(arguments));
  arguments.workspace = workspace.data();
  const std::vector<float> c_before = c.download();
  const std::vector<std::uint8_t> workspace_before = workspace.download();
  launch_tuned({.load_only = true}, arguments);
  EXPECT_TRUE(c.holds(c_before));
  EXPECT_TRUE(workspace.holds(workspace_before));
}

}  // namespace
}  // namespace gridrun::test
