#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <string>
#include <tuple>

#include "base/parallel.hpp"
#include "kernels/matmul.hpp"
#include "kernels/split_k.hpp"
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
  std::uint64_t split_k = 1;
};

// With so few multiprocessors every block takes several tiles, and every kernel has plans that
// share the last round. The first has aligned rows; the second needs repacking.
constexpr auto edge_cases = std::to_array<ProductCase>({
    {530, 648, 264, 8},
    {771, 389, 133, 8},
});

// Small enough for racecheck.
constexpr auto small_edge_cases = std::to_array<ProductCase>({
    {264, 264, 136, 4},
    {67, 69, 133, 2},
});

// Ranges of unequal length, a short last one, more than the adding kernel loads at once, fewer than
// were asked for, and a shape that takes the portable kernel.
constexpr auto split_cases = std::to_array<ProductCase>({
    {136, 136, 904, 4, 3},
    {33, 67, 2309, 0, 19},
    {24, 24, 130, 0, 7},
    {70, 1, 700, 0, 4},
    {5, 9, 0, 0, 2},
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
auto chained_sum(const T* row, const T* column, std::size_t pitch, std::size_t begin,
                 std::size_t end) {
  auto sum = computable(T{});
  for (std::size_t k = begin; k < end; ++k) {
    if constexpr (std::is_integral_v<T>) {
      sum += computable(row[k]) * computable(column[k * pitch]);
    } else {
      sum = std::fma(computable(row[k]), computable(column[k * pitch]), sum);
    }
  }
  return sum;
}

template <class Output, class T>
std::vector<Output> chained_product(const ProductCase& size, const std::vector<T>& a,
                                    const std::vector<T>& b) {
  const KRanges ranges(size.k, size.split_k);
  std::vector<Output> c(size.m * size.n);
  if (size.k == 0) return c;
  parallel_for(size.m, [&](std::uint64_t i, unsigned) {
    for (std::size_t j = 0; j < size.n; ++j) {
      auto total = computable(T{});
      for (std::uint64_t range = 0; range < ranges.count(); ++range) {
        total += chained_sum(&a[i * size.k], &b[j], size.n, ranges.begin(range), ranges.end(range));
      }
      c[(i * size.n) + j] = stored<Output>(total);
    }
  });
  return c;
}

// A dtype and a highest architecture.
using KernelPath = std::tuple<Dtype, int>;

MatmulArguments arguments_of(KernelPath path, const ProductCase& size) {
  return {.dtype = std::get<Dtype>(path),
          .m = size.m,
          .n = size.n,
          .k = size.k,
          .highest_architecture = std::get<int>(path),
          .multiprocessors = size.multiprocessors,
          .split_k = size.split_k};
}

std::string description_of(const matmul::Plan* plan) {
  if (plan == nullptr) return "the chosen plan";
  return (testing::Message() << plan->kernel->m << " x " << plan->kernel->n
                             << " tiles in clusters of " << plan->blocks_down << " x "
                             << plan->blocks_across
                             << (plan->shares_last_round ? ", sharing the last round" : ""))
      .GetString();
}

// Runs the chosen plan and then every possible one, and calls `check(c)` after each.
template <class Output, class T, class Check>
void run_every_plan(KernelPath path, const ProductCase& size, const std::vector<T>& a,
                    const std::vector<T>& b, const Check& check) {
  SCOPED_TRACE(testing::Message() << size.m << " x " << size.n << " x " << size.k);
  const FencedArray<T> gpu_a(a);
  const FencedArray<T> gpu_b(b);
  const FencedArray<Output> c(size.m * size.n);
  MatmulArguments arguments = arguments_of(path, size);
  arguments.a = gpu_a.data();
  arguments.b = gpu_b.data();
  arguments.c = c.data();
  arguments.f32_output = !std::is_same_v<Output, T>;
  const std::vector<matmul::Plan> plans = tuned_plans(arguments);
  std::vector<MatmulArguments> runs(plans.size() + 1, arguments);
  for (std::size_t i = 0; i < plans.size(); ++i) runs[i + 1].plan = &plans[i];
  const std::uint64_t most_bytes =
      tuned_workspace_bytes(std::ranges::max(runs, {}, tuned_workspace_bytes));
  const FencedArray<std::uint8_t> workspace(most_bytes);
  for (MatmulArguments& run : runs) {
    SCOPED_TRACE(description_of(run.plan));
    // Each plan's workspace ends at the fence.
    run.workspace =
        static_cast<std::uint8_t*>(workspace.data()) + most_bytes - tuned_workspace_bytes(run);
    c.poison();
    workspace.poison();
    launch_tuned({}, run);
    check(c);
    EXPECT_TRUE(workspace.fences_intact());
  }
}

template <class T, class Output = T>
void expect_product(KernelPath path, const ProductCase& size, const std::vector<T>& a,
                    const std::vector<T>& b) {
  const std::vector<Output> wanted = chained_product<Output>(size, a, b);
  run_every_plan<Output>(path, size, a, b, [&](const auto& c) { EXPECT_TRUE(c.holds(wanted)); });
}

template <class T>
void expect_chained_product(KernelPath path, const ProductCase& size) {
  expect_product(path, size, random_numbers<T>(size.m * size.k, 1),
                 random_numbers<T>(size.k * size.n, 2));
}

template <class T>
void expect_exact_product(KernelPath path, const ProductCase& size) {
  const std::vector<T> a = random_multiples<T>(0x1p-6F, size.m * size.k, 1);
  const std::vector<T> b = random_multiples<T>(0.5F, size.k * size.n, 2);
  expect_product(path, size, a, b);
  if constexpr (is_half<T>) expect_product<T, float>(path, size, a, b);
}

// Unlike exact sums, these show the order in which they were added.
template <class T>
void expect_plans_to_agree(KernelPath path, const ProductCase& size) {
  const auto rounded = [](std::size_t count, std::uint64_t seed) {
    std::vector<T> values(count);
    std::ranges::transform(random_numbers<float>(count, seed), values.begin(), stored<T>);
    return values;
  };
  std::vector<float> first;
  run_every_plan<float>(path, size, rounded(size.m * size.k, 1), rounded(size.k * size.n, 2),
                        [&](const FencedArray<float>& c) {
                          if (first.empty()) first = c.download();
                          EXPECT_TRUE(c.holds(first));
                        });
  EXPECT_TRUE(std::ranges::none_of(first, [](float sum) { return std::isnan(sum); }));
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
void expect_special_values(KernelPath path, std::uint64_t split_k) {
  using Limits = std::numeric_limits<T>;
  const ProductCase size{20, 24, 160, 0, split_k};
  std::vector<T> a = random_numbers<T>(size.m * size.k, 1);
  std::vector<T> b = random_numbers<T>(size.k * size.n, 2);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (i / size.k % 2 == 0) a[i] = Limits::denorm_min() * (i / size.k % 4 == 0 ? 1 : 1000);
  }
  for (std::size_t k = 0; k < size.k; ++k) b[k * size.n] = T{-0.25};
  a[size.k + 3] = Limits::infinity();
  a[size.k + 140] = -Limits::infinity();
  a[(3 * size.k) + 5] = -Limits::signaling_NaN();
  expect_product(path, size, a, b);
}

class TunedMatmulPath : public testing::TestWithParam<KernelPath> {};

TEST_P(TunedMatmulPath, EveryPlanIsRightAtItsEdges) {
  GRIDRUN_NEEDS_GPU();
  expect_random_products(GetParam(), small_edge_cases);
}

TEST_P(TunedMatmulPath, EveryPlanIsRightOverManyRounds) {
  GRIDRUN_NEEDS_GPU();
  expect_random_products(GetParam(), edge_cases);
  std::set<const matmul::TileKernel*> cooperating;
  std::set<const matmul::TileKernel*> sharing;
  for (const ProductCase& size : edge_cases) {
    for (const matmul::Plan& plan : tuned_plans(arguments_of(GetParam(), size))) {
      if (plan.kernel->cooperation != matmul::Cooperation::none) cooperating.insert(plan.kernel);
      if (plan.shares_last_round) sharing.insert(plan.kernel);
    }
  }
  EXPECT_EQ(sharing, cooperating);
}

TEST_P(TunedMatmulPath, AddsRangesOfKInRisingOrder) {
  GRIDRUN_NEEDS_GPU();
  expect_random_products(GetParam(), split_cases);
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

TEST(TunedMatmul, TensorCorePlansAgreeOverManyRounds) {
  GRIDRUN_NEEDS_GPU();
  for (const int architecture : {0, 80}) {
    expect_plans_to_agree<F16>({Dtype::f16, architecture}, edge_cases[0]);
    expect_plans_to_agree<Bf16>({Dtype::bf16, architecture}, edge_cases[0]);
    expect_plans_to_agree<float>({Dtype::tf32, architecture}, edge_cases[0]);
  }
}

TEST(TunedMatmul, KeepsSubnormalsAndStoresOneZeroAndOneNan) {
  GRIDRUN_NEEDS_GPU();
  for (const int architecture : {0, 80, 75}) {
    SCOPED_TRACE(architecture);
    for (const std::uint64_t split_k : {1, 2}) {
      expect_special_values<float>({Dtype::f32, architecture}, split_k);
      expect_special_values<double>({Dtype::f64, architecture}, split_k);
    }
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
