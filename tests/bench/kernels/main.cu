// Times the tuned kernels beside their peers. Usage: bench_kernels [SECTION]...

#include <algorithm>
#include <cstdio>
#include <exception>
#include <string_view>
#include <vector>

#include "kernels/cuda_check.hpp"
#include "tests/bench/kernels/sections.hpp"

namespace {

using namespace gridrun;

struct Section {
  const char* name;
  void (*run)();
};

constexpr Section sections[] = {
    {"elementwise", bench::bench_elementwise},
    {"subset_sums", bench::bench_subset_sums},
    {"matmul", bench::bench_matmul},
    {"matmul_shapes", bench::bench_matmul_shapes},
    {"matmul_random", bench::bench_random_matmul},
    {"matmul_older", bench::bench_older_matmul},
    {"tensor", bench::bench_tensor},
};

void print_gpu() {
  cudaDeviceProp gpu;
  check_cuda(cudaGetDeviceProperties(&gpu, 0), "looking for a GPU");
  std::printf("%s, CUDA %d.%d\n", gpu.name, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
}

int print_usage() {
  std::fputs("usage: bench_kernels [SECTION]...\nsections, all by default:", stderr);
  for (const Section& section : sections) std::fprintf(stderr, " %s", section.name);
  std::fputs("\n", stderr);
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<Section> chosen;
  for (const std::string_view name : std::vector<std::string_view>(argv + 1, argv + argc)) {
    const Section* found = std::find_if(std::begin(sections), std::end(sections),
                                        [&](const Section& known) { return name == known.name; });
    if (found == std::end(sections)) return print_usage();
    chosen.push_back(*found);
  }
  if (chosen.empty()) chosen.assign(std::begin(sections), std::end(sections));
  try {
    print_gpu();
    for (const Section& section : chosen) {
      std::printf("\n### %s\n\n", section.name);
      section.run();
      std::fflush(stdout);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "\nbench_kernels: %s\n", error.what());
    return 1;
  }
}
