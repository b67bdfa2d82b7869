#include "kernels/subset_sums.hpp"
#include "support/gpu.hpp"
#include "tests/kernels/defined_arithmetic.hpp"
#include "tests/kernels/fenced_array.hpp"

namespace gridrun::test {
namespace {

template <class T>
std::vector<T> subset_totals(const std::vector<T>& items) {
  std::vector<T> totals(std::size_t{1} << items.size());
  for (std::size_t subset = 0; subset < totals.size(); ++subset) {
    auto sum = computable(T{});
    for (std::size_t j = 0; j < items.size(); ++j) {
      if ((subset >> (items.size() - 1 - j)) % 2 == 1) sum += computable(items[j]);
    }
    totals[subset] = stored<T>(sum);
  }
  return totals;
}

template <class T>
void expect_subset_sums(Dtype dtype, const std::vector<T>& weights, const std::vector<T>& profits) {
  const auto items = static_cast<unsigned>(weights.size());
  const FencedArray<T> gpu_weights(weights);
  const FencedArray<T> gpu_profits(profits);
  const FencedArray<T> total_weight(std::size_t{1} << items);
  const FencedArray<T> total_profit(std::size_t{1} << items);
  launch_tuned({}, SubsetSumsArguments{dtype, gpu_weights.data(), gpu_profits.data(),
                                       total_weight.data(), total_profit.data(), items});
  EXPECT_TRUE(total_weight.holds(subset_totals(weights))) << name_of(dtype) << ", n = " << items;
  EXPECT_TRUE(total_profit.holds(subset_totals(profits))) << name_of(dtype) << ", n = " << items;
}

template <class T>
void expect_random_subset_sums(Dtype dtype) {
  for (const std::size_t items : {0, 1, 2, 3, 9, 11, 12, 13, 17}) {
    expect_subset_sums(dtype, random_numbers<T>(items, 1), random_numbers<T>(items, 2));
  }
}

TEST(TunedSubsetSums, AddsInItemOrder) {
  GRIDRUN_NEEDS_GPU();
  expect_random_subset_sums<float>(Dtype::f32);
  expect_random_subset_sums<double>(Dtype::f64);
  expect_random_subset_sums<std::int32_t>(Dtype::i32);
  expect_random_subset_sums<std::int64_t>(Dtype::i64);
}

TEST(TunedSubsetSums, AnAbsentItemLeavesNoTrace) {
  GRIDRUN_NEEDS_GPU();
  using Limits = std::numeric_limits<float>;
  expect_subset_sums<float>(Dtype::f32, {Limits::infinity(), 1, -Limits::infinity(), -0.0F},
                            {-0.0F, -Limits::quiet_NaN(), Limits::denorm_min(), -0.0F});
}

}  // namespace
}  // namespace gridrun::test
