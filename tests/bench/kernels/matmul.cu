#include <chrono>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <initializer_list>
#include <thread>

#include "kernels/matmul.hpp"
#include "tests/bench/kernels/cublas.hpp"
#include "tests/bench/kernels/device_array.hpp"
#include "tests/bench/kernels/race.hpp"
#include "tests/bench/kernels/sections.hpp"

namespace gridrun::bench {
namespace {

struct Problem {
  std::uint64_t m;
  std::uint64_t n;
  std::uint64_t k;
  int highest_architecture = 0;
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

void print_cell(const Cublas& cublas, Dtype dtype, const Problem& problem) {
  const auto [m, n, k, highest_architecture] = problem;
  const DeviceArray a(dtype, m * k, 1);
  const DeviceArray b(dtype, k * n, 2);
  const DeviceArray c(dtype, m * n, 3);
  const DeviceArray peer_c(dtype, m * n, 4);
  MatmulArguments arguments{dtype, a.data(), b.data(), c.data(), m, n, k};
  arguments.highest_architecture = highest_architecture;
  const DeviceArray workspace(Dtype::u8, tuned_workspace_bytes(arguments), 5);
  arguments.workspace = workspace.data();
  // Or this cell would start at the clocks that the one before it had throttled to.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  const RaceTimes times = race([&] { launch_tuned({}, arguments); },
                               [&] { cublas.multiply(arguments, peer_c.data()); });
  c.require_close_to(peer_c, tolerance(dtype, k));
  const double teraflop = 2e-12 * m * n * k;
  std::printf(" %.1f / %.1f = %.3f |", teraflop / times.ours, teraflop / times.peer,
              times.speedup());
}

void print_table(std::initializer_list<Problem> problems) {
  const Cublas cublas;
  std::printf(
      "TFLOP/s of gridrun / cuBLAS.\n\n"
      "| m x n x k | f32 | f64 | bf16 | f16 | tf32 |\n|---|---|---|---|---|---|\n");
  for (const Problem& problem : problems) {
    std::printf("| %" PRIu64 " x %" PRIu64 " x %" PRIu64, problem.m, problem.n, problem.k);
    if (problem.highest_architecture != 0) std::printf(", as sm_%d", problem.highest_architecture);
    std::printf(" |");
    for (const Dtype dtype : {Dtype::f32, Dtype::f64, Dtype::bf16, Dtype::f16, Dtype::tf32}) {
      print_cell(cublas, dtype, problem);
    }
    std::printf("\n");
  }
}

}  // namespace

void bench_matmul() {
  print_table({{4096, 4096, 4096}, {8192, 8192, 8192}, {4095, 4097, 4093}, {16384, 256, 4096}});
  std::printf(
      "\nOn the odd shape gridrun first copies a and b into aligned rows, and that counts in its\n"
      "time. A cuBLAS user could repack too.\n");
}

void bench_small_matmul() {
  print_table({{512, 512, 512}, {1024, 1024, 1024}, {2048, 2048, 2048}, {8192, 8192, 256}});
}

void bench_older_matmul() { print_table({{4096, 4096, 4096, 80}, {4096, 4096, 4096, 75}}); }

}  // namespace gridrun::bench
