// Faults that only a large product shows. Too slow for compute-sanitizer's racecheck.

#include "kernels/matmul.hpp"
#include "support/gpu.hpp"
#include "tests/kernels/defined_arithmetic.hpp"
#include "tests/kernels/fenced_array.hpp"

namespace gridrun::test {
namespace {

void multiply_with_workspace(MatmulArguments arguments, int launches = 1) {
  const FencedArray<std::uint8_t> workspace(tuned_workspace_bytes(arguments));
  arguments.workspace = workspace.data();
  for (int i = 0; i < launches; ++i) launch_tuned({}, arguments);
  EXPECT_TRUE(workspace.fences_intact());
}

// Only the last row of a and the last column of b hold numbers, so the last element of c is NaN
// unless every offset on its way is right.
template <class T>
void expect_last_element(Dtype dtype, int architecture, std::size_t m, std::size_t n,
                         std::size_t k) {
  SCOPED_TRACE(testing::Message() << name_of(dtype) << " " << m << " x " << n << " x " << k
                                  << ", highest architecture " << architecture);
  std::vector<T> terms(k);
  float wanted = 0;
  for (std::size_t i = 0; i < k; ++i) {
    const auto term = static_cast<float>(i % 3);
    terms[i] = stored<T>(term);
    wanted += term * term;
  }
  const FencedArray<T> a(m * k);
  const FencedArray<T> b(k * n);
  const FencedArray<T> c(m * n);
  check_cuda(cudaMemcpy(static_cast<T*>(a.data()) + ((m - 1) * k), terms.data(), k * sizeof(T),
                        cudaMemcpyHostToDevice),
             "uploading a row");
  check_cuda(cudaMemcpy2D(static_cast<T*>(b.data()) + (n - 1), n * sizeof(T), terms.data(),
                          sizeof(T), sizeof(T), k, cudaMemcpyHostToDevice),
             "uploading a column");
  multiply_with_workspace({dtype, a.data(), b.data(), c.data(), m, n, k, nullptr, architecture});
  T last{};
  check_cuda(cudaMemcpy(&last, static_cast<T*>(c.data()) + ((m * n) - 1), sizeof last,
                        cudaMemcpyDeviceToHost),
             "downloading an element");
  EXPECT_EQ(computable(last), computable(stored<T>(wanted)));
  EXPECT_TRUE(c.fences_intact());
}

template <class T>
void expect_wide_offsets(Dtype dtype, int architecture) {
  expect_last_element<T>(dtype, architecture, 1050001, 17, 4099);
  expect_last_element<T>(dtype, architecture, 17, 1050001, 4099);
  expect_last_element<T>(dtype, architecture, 65601, 65601, 17);
}

TEST(TunedMatmulAtScale, EachArrayMayPassTwoToThe32Elements) {
  GRIDRUN_NEEDS_GPU();
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "asking for free memory");
  if (free_bytes < std::size_t{34} << 30) GTEST_SKIP() << "needs 34 GiB on the GPU";
  for (const int architecture : {0, 80, 75}) expect_wide_offsets<Bf16>(Dtype::bf16, architecture);
  expect_wide_offsets<float>(Dtype::tf32, 0);
  expect_wide_offsets<float>(Dtype::f32, 0);
}

// An odd n makes stores slow and a block's loads from shared memory queue behind them, which is
// when a stage that is refilled too early can show.
TEST(TunedMatmulAtScale, RepeatsThePortableKernelsBitsUnderSlowStores) {
  GRIDRUN_NEEDS_GPU();
  constexpr std::size_t m = 2112;
  constexpr std::size_t n = 4097;
  constexpr std::size_t k = 509;
  const FencedArray<double> a(random_numbers<double>(m * k, 1));
  const FencedArray<double> b(random_numbers<double>(k * n, 2));
  const FencedArray<double> c(m * n);
  multiply_with_workspace({Dtype::f64, a.data(), b.data(), c.data(), m, n, k, nullptr, 75});
  const std::vector<double> wanted = c.download();
  MatmulArguments arguments{Dtype::f64, a.data(), b.data(), c.data(), m, n, k};
  for (const matmul::Plan& plan : tuned_plans(arguments)) {
    arguments.plan = &plan;
    c.poison();
    multiply_with_workspace(arguments, 3);
    ASSERT_TRUE(c.holds(wanted));
  }
}

}  // namespace
}  // namespace gridrun::test
