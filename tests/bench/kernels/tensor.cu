// fp8, i8 and f16x3 beside cuBLAS, and the CPU's exact check of a bf16 product beside the bound.

#include <cublasLt.h>

#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

#include "base/parallel.hpp"
#include "base/stopwatch.hpp"
#include "kernels/arithmetic.hpp"
#include "kernels/launch.cuh"
#include "kernels/matmul_rules.hpp"
#include "numeric/product_sums.hpp"
#include "tests/bench/kernels/cublas.hpp"
#include "tests/bench/kernels/device_array.hpp"
#include "tests/bench/kernels/sections.hpp"
#include "tests/bench/kernels/sustained.hpp"

namespace gridrun::bench {
namespace {

constexpr unsigned block_threads = 256;

void check_lt(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

template <class T>
std::vector<T> downloaded(const DeviceArray& array, std::uint64_t count) {
  std::vector<T> values(count);
  check_cuda(cudaMemcpy(values.data(), array.data(), count * sizeof(T), cudaMemcpyDeviceToHost),
             "downloading");
  return values;
}

// gridrun's product of two random square matrices.
struct Square {
  std::uint64_t size;
  DeviceArray a;
  DeviceArray b;
  DeviceArray c;
  MatmulArguments arguments;
  DeviceArray workspace;

  Square(Dtype dtype, std::uint64_t side)
      : size(side),
        a(dtype, size * size, 1),
        b(dtype, size * size, 2),
        c(product_dtype(dtype), size * size, 3),
        arguments{dtype, a.data(), b.data(), c.data(), size, size, size},
        workspace(Dtype::u8, tuned_workspace_bytes(arguments), 4) {
    arguments.workspace = workspace.data();
  }

  void print_race(const char* peer_name, const std::function<void()>& peer) const {
    const RaceTimes times = race_sustained([&] { launch_tuned({}, arguments); }, peer, 0.5);
    const double teraop = 2e-12 * size * size * size;
    std::printf("| %s | %" PRIu64 " | %s | %.1f | %.1f | %.3f |\n", name_of(arguments.dtype).data(),
                size, peer_name, teraop / times.ours, teraop / times.peer, times.speedup());
    std::fflush(stdout);
  }
};

__global__ void transpose_bytes(const std::byte* from, std::byte* to, unsigned size) {
  const unsigned index = blockIdx.x * block_threads + threadIdx.x;
  to[index] = from[index % size * size + index / size];
}

// cuBLAS's fp8 product with accurate sums, which are its default. It takes b only column-major.
class CublasFp8 {
 public:
  explicit CublasFp8(std::uint64_t size) {
    const cublasOperation_t transposed = CUBLAS_OP_T;
    check_lt(cublasLtCreate(&handle_));
    check_lt(cublasLtMatmulDescCreate(&product_, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    check_lt(cublasLtMatmulDescSetAttribute(product_, CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
                                            sizeof transposed));
    check_lt(cublasLtMatrixLayoutCreate(&input_, CUDA_R_8F_E4M3, size, size, size));
    check_lt(cublasLtMatrixLayoutCreate(&output_, CUDA_R_16BF, size, size, size));
  }
  CublasFp8(const CublasFp8&) = delete;
  ~CublasFp8() {
    cublasLtMatrixLayoutDestroy(output_);
    cublasLtMatrixLayoutDestroy(input_);
    cublasLtMatmulDescDestroy(product_);
    cublasLtDestroy(handle_);
  }

  void multiply(const void* a, const void* b, void* c) const {
    const float one = 1;
    const float zero = 0;
    check_lt(cublasLtMatmul(handle_, product_, &one, b, input_, a, input_, &zero, c, output_, c,
                            output_, nullptr, workspace_.data(), workspace_bytes, nullptr));
  }

 private:
  static constexpr std::uint64_t workspace_bytes = 32 << 20;
  DeviceArray workspace_{Dtype::u8, workspace_bytes, 0};
  cublasLtHandle_t handle_ = nullptr;
  cublasLtMatmulDesc_t product_ = nullptr;
  cublasLtMatrixLayout_t input_ = nullptr;
  cublasLtMatrixLayout_t output_ = nullptr;
};

DeviceArray column_major_b(const Square& square) {
  DeviceArray b(Dtype::u8, square.size * square.size, 0);
  launch({}, transpose_bytes, {{square.size * square.size / block_threads}, {block_threads}},
         static_cast<const std::byte*>(square.b.data()), static_cast<std::byte*>(b.data()),
         static_cast<unsigned>(square.size));
  return b;
}

void race_fp8(std::uint64_t size) {
  const Square ours(Dtype::f8e4m3, size);
  const DeviceArray b = column_major_b(ours);
  const DeviceArray c(Dtype::bf16, size * size, 5);
  const CublasFp8 cublas(size);
  ours.print_race("accurate sums, column-major b",
                  [&] { cublas.multiply(ours.a.data(), b.data(), c.data()); });
  ours.c.require_close_to(c, 3e-2 * std::sqrt(size));
}

void race_i8(std::uint64_t size) {
  const Square ours(Dtype::i8, size);
  const DeviceArray transposed = column_major_b(ours);
  cublasHandle_t handle = nullptr;
  check_lt(cublasCreate(&handle));
  for (const bool row_major : {true, false}) {
    const DeviceArray c(Dtype::i32, size * size, 5);
    const int one = 1;
    const int zero = 0;
    const int n = static_cast<int>(size);
    ours.print_race(row_major ? "row-major b" : "column-major b", [&] {
      check_lt(cublasGemmEx(handle, row_major ? CUBLAS_OP_N : CUBLAS_OP_T, CUBLAS_OP_N, n, n, n,
                            &one, (row_major ? ours.b : transposed).data(), CUDA_R_8I, n,
                            ours.a.data(), CUDA_R_8I, n, &zero, c.data(), CUDA_R_32I, n,
                            CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
    });
    ours.c.require_close_to(c, 0);
  }
  cublasDestroy(handle);
}

// In the Frobenius norm, over the first rows of c, against sums in f64.
double relative_error(const Square& square, const DeviceArray& c) {
  constexpr std::uint64_t rows = 32;
  const std::uint64_t size = square.size;
  const auto widened = [](const std::vector<float>& values) {
    return std::vector<double>(values.begin(), values.end());
  };
  const std::vector<double> a = widened(downloaded<float>(square.a, rows * size));
  const std::vector<double> b = widened(downloaded<float>(square.b, size * size));
  const std::vector<float> got = downloaded<float>(c, rows * size);
  std::vector<double> exact(got.size());
  cpu_product({Dtype::f64, a.data(), b.data(), rows, size, size}, exact.data());
  double error = 0;
  for (std::size_t i = 0; i < got.size(); ++i) error += std::pow(got[i] - exact[i], 2);
  return std::sqrt(error / std::inner_product(exact.begin(), exact.end(), exact.begin(), 0.0));
}

// Returns the relative errors of gridrun and of cuBLAS.
std::pair<double, double> race_f16x3(std::uint64_t size) {
  const Square ours(Dtype::f16x3, size);
  const DeviceArray c(Dtype::f32, size * size, 5);
  const Cublas cublas;
  MatmulArguments in_f32 = ours.arguments;
  in_f32.dtype = Dtype::f32;
  ours.print_race("f32", [&] { cublas.multiply(in_f32, c.data()); });
  ours.c.require_close_to(c, 1e-4 * std::sqrt(size));
  return {relative_error(ours, ours.c), relative_error(ours, c)};
}

void time_exact_check(std::uint64_t size) {
  const Square ours(Dtype::bf16, size);
  launch_tuned({}, ours.arguments);
  const std::vector<Bf16> a = downloaded<Bf16>(ours.a, size * size);
  const std::vector<Bf16> b = downloaded<Bf16>(ours.b, size * size);
  const std::vector<Bf16> got = downloaded<Bf16>(ours.c, size * size);
  const ProductOperands operands{Dtype::bf16, a.data(), b.data(), size, size, size};
  std::vector<float> sums(size * size);

  const Stopwatch exact;
  sum_products(operands, {&tensor::hopper}, sums.data());
  const auto same = [](float sum, Bf16 value) { return to_bf16(sum).bits == value.bits; };
  const bool equal = std::equal(sums.begin(), sums.end(), got.begin(), same);
  const double exact_seconds = exact.seconds();

  const Stopwatch bound;
  cpu_product(operands, sums.data());
  cpu_magnitude_product(operands, sums.data());
  std::printf("A full exact check of bf16 at %" PRIu64
              " on %u cores: %.2f s, and Hopper's model %s. "
              "The bound's two products, without its probes: %.2f s.\n",
              size, thread_count(), exact_seconds, equal ? "fits" : "DOES NOT FIT",
              bound.seconds());
}

}  // namespace

void bench_tensor() {
  constexpr std::uint64_t large = 8192;
  std::printf(
      "TOP/s, with all of gridrun's splitting and transposing counted.\n\n"
      "| dtype | m, n and k | cuBLAS with | gridrun | cuBLAS | ratio "
      "|\n|---|--:|---|--:|--:|--:|\n");
  race_fp8(large);
  race_i8(large);
  const auto [our_error, peer_error] = race_f16x3(large);
  std::printf("\nRelative error at %" PRIu64 ": f16x3 %.1e, cuBLAS f32 %.1e.\n", large, our_error,
              peer_error);
  time_exact_check(large);
}

}  // namespace gridrun::bench
