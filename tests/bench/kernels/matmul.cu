#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "kernels/matmul.hpp"
#include "kernels/split_k.hpp"
#include "tests/bench/kernels/cublas.hpp"
#include "tests/bench/kernels/device_array.hpp"
#include "tests/bench/kernels/sections.hpp"
#include "tests/bench/kernels/sustained.hpp"

namespace gridrun::bench {
namespace {

struct Problem {
  std::uint64_t m;
  std::uint64_t n;
  std::uint64_t k;
  int highest_architecture = 0;
  bool splits_k = false;
};

// How far two right results may lie apart. A typical element is sqrt(k) / 3.
double tolerance(Dtype dtype, std::uint64_t k) {
  const double scale = std::sqrt(static_cast<double>(k));
  switch (dtype) {
    case Dtype::f64: return 1e-12 * scale;
    case Dtype::f32: return 1e-4 * scale;
    case Dtype::bf16: return 3e-2 * scale;
    default: return 5e-3 * scale;
  }
}

RaceTimes measure(Dtype dtype, const Problem& problem, double seconds) {
  static const Cublas cublas;
  const auto [m, n, k, highest_architecture, splits_k] = problem;
  const DeviceArray a(dtype, m * k, 1);
  const DeviceArray b(dtype, k * n, 2);
  const DeviceArray c(dtype, m * n, 3);
  const DeviceArray peer_c(dtype, m * n, 4);
  MatmulArguments arguments{dtype, a.data(), b.data(), c.data(), m, n, k};
  arguments.highest_architecture = highest_architecture;
  if (splits_k) arguments.split_k = automatic_split_k(dtype, m, n, k);
  const DeviceArray workspace(Dtype::u8, tuned_workspace_bytes(arguments), 5);
  arguments.workspace = workspace.data();
  // Both write the same array, since its place in memory affects the rate.
  const RaceTimes times = race_sustained([&] { launch_tuned({}, arguments); },
                                         [&] { cublas.multiply(arguments, c.data()); }, seconds);
  check_cuda(cudaMemset(c.data(), 0xff, m * n * size_of(dtype)), "poisoning the output");
  launch_tuned({}, arguments);
  cublas.multiply(arguments, peer_c.data());
  c.require_close_to(peer_c, tolerance(dtype, k));
  return times;
}

void print_table(std::initializer_list<Dtype> dtypes, double seconds,
                 std::initializer_list<Problem> problems) {
  std::printf("TFLOP/s of gridrun / cuBLAS, in stretches of %g s.\n\n| m x n x k |", seconds);
  for (const Dtype dtype : dtypes) std::printf(" %s |", std::string(name_of(dtype)).c_str());
  std::printf("\n|---|");
  for (std::size_t i = 0; i < dtypes.size(); ++i) std::printf("---|");
  for (const Problem& problem : problems) {
    std::printf("\n| %" PRIu64 " x %" PRIu64 " x %" PRIu64, problem.m, problem.n, problem.k);
    if (problem.highest_architecture != 0) std::printf(", as sm_%d", problem.highest_architecture);
    std::printf("%s |", problem.splits_k ? ", `split_k: auto`" : "");
    for (const Dtype dtype : dtypes) {
      const RaceTimes times = measure(dtype, problem, seconds);
      const double teraflop = 2e-12 * problem.m * problem.n * problem.k;
      std::printf(" %.1f / %.1f = %.2f |", teraflop / times.ours, teraflop / times.peer,
                  times.speedup());
    }
  }
  std::printf("\n");
}

// `size(u)` turns a number in [0, 1) into one of m, n and k.
void print_random_row(const char* name, double (*size)(double), bool splits_k) {
  constexpr int shapes = 30;
  constexpr double seconds = 0.08;
  std::mt19937_64 random(1);
  const auto draw = [&] { return 8 * static_cast<std::uint64_t>(size(random() * 0x1p-64) / 8); };
  std::vector<double> ratios;
  double logarithms = 0;
  for (int i = 0; i < shapes; ++i) {
    ratios.push_back(
        measure(Dtype::bf16, {draw(), draw(), draw(), 0, splits_k}, seconds).speedup());
    logarithms += std::log(ratios.back());
  }
  std::ranges::sort(ratios);
  std::printf("| %s | %.2f | %.2f | %.2f | %.2f |\n", name, std::exp(logarithms / shapes),
              ratios.front(), ratios[shapes / 2], ratios.back());
}

const std::initializer_list<Dtype> float_dtypes = {Dtype::f32, Dtype::f64, Dtype::bf16, Dtype::f16,
                                                   Dtype::tf32};

}  // namespace

void bench_matmul() { print_table(float_dtypes, 1, {{4096, 4096, 4096}, {8192, 8192, 8192}}); }

void bench_matmul_shapes() {
  print_table({Dtype::f32, Dtype::f64, Dtype::bf16}, 0.4,
              {{512, 512, 512},
               {1024, 1024, 1024},
               {2048, 2048, 2048},
               {3072, 3072, 3072},
               {4095, 4097, 4093},
               {2999, 2051, 333},
               {16, 8192, 8192},
               {128, 4096, 4096},
               {8192, 8192, 256},
               {16384, 256, 4096},
               {256, 256, 65536, 0, true}});
}

void bench_random_matmul() {
  const auto even = [](double u) { return 16 + (u * (16384 - 16)); };
  const auto logarithmic = [](double u) { return 16 * std::pow(1024, u); };
  std::printf(
      "gridrun's speed over cuBLAS's, on 30 seeded shapes in bf16. Each size is a multiple of 8\n"
      "from 16 to 16384.\n\n"
      "| sizes | geometric mean | worst | median | best |\n|---|--:|--:|--:|--:|\n");
  print_random_row("uniform", even, false);
  print_random_row("uniform in their logarithm", logarithmic, false);
  print_random_row("the same with `split_k: auto`", logarithmic, true);
}

void bench_older_matmul() {
  print_table(float_dtypes, 0.2, {{4096, 4096, 4096, 80}, {4096, 4096, 4096, 75}});
}

}  // namespace gridrun::bench
