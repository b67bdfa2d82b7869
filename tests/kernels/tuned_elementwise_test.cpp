#include "kernels/elementwise.hpp"
#include "support/gpu.hpp"
#include "tests/kernels/defined_arithmetic.hpp"
#include "tests/kernels/fenced_array.hpp"

namespace gridrun::test {
namespace {

template <class T>
void expect_elementwise(ElementwiseKind kind, Dtype dtype, std::size_t count) {
  const std::vector<T> a = random_bits<T>(count, 1);
  const std::vector<T> b = random_bits<T>(count, 2);
  const T value = stored<T>(123);
  std::vector<T> wanted(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto left = computable(a[i]);
    const auto right = computable(kind == ElementwiseKind::add ? b[i] : value);
    wanted[i] = stored<T>(kind == ElementwiseKind::square ? left * left : left + right);
  }

  const FencedArray<T> gpu_a(a);
  const FencedArray<T> gpu_b(b);
  const FencedArray<T> gpu_c(count);
  ElementwiseArguments arguments{kind, dtype, gpu_a.data(), gpu_b.data(), gpu_c.data(), count};
  std::memcpy(&arguments.value_bits, &value, sizeof value);
  launch_tuned({}, arguments);
  EXPECT_TRUE(gpu_c.holds(wanted)) << name_of(dtype) << " [" << count << "]";
}

void expect_elementwise_in_every_dtype(ElementwiseKind kind) {
  for (const Dtype dtype : storage_dtypes()) {
    for (const std::size_t count : {1, 31, 33, 1000, 16384, 50001}) {
      visit_dtype(dtype, [&]<class T>(T) { expect_elementwise<T>(kind, dtype, count); });
    }
  }
}

TEST(TunedElementwise, AddsAtAnyLength) {
  GRIDRUN_NEEDS_GPU();
  expect_elementwise_in_every_dtype(ElementwiseKind::add);
}

TEST(TunedElementwise, AddsAScalarAtAnyLength) {
  GRIDRUN_NEEDS_GPU();
  expect_elementwise_in_every_dtype(ElementwiseKind::add_scalar);
}

TEST(TunedElementwise, SquaresAtAnyLength) {
  GRIDRUN_NEEDS_GPU();
  expect_elementwise_in_every_dtype(ElementwiseKind::square);
}

}  // namespace
}  // namespace gridrun::test
