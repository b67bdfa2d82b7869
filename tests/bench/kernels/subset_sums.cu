#include <cstdio>
#include <string>

#include "kernels/subset_sums.hpp"
#include "tests/bench/kernels/device_array.hpp"
#include "tests/bench/kernels/race.hpp"
#include "tests/bench/kernels/sections.hpp"

namespace gridrun::bench {

void bench_subset_sums() {
  constexpr unsigned items = 28;
  constexpr std::uint64_t subsets = std::uint64_t{1} << items;
  std::printf(
      "GB/s written for n = %u.\n\n| dtype | gridrun | cudaMemset | ratio |\n|---|---|---|---|\n",
      items);
  for (const Dtype dtype : {Dtype::f32, Dtype::f64, Dtype::i32, Dtype::i64}) {
    const DeviceArray weights(dtype, items, 1);
    const DeviceArray profits(dtype, items, 2);
    // One array holds both totals, so that one cudaMemset covers the same bytes.
    const DeviceArray totals(dtype, 2 * subsets, 3);
    const std::uint64_t bytes = 2 * subsets * size_of(dtype);
    auto* first = static_cast<char*>(totals.data());
    const SubsetSumsArguments arguments{dtype, weights.data(),    profits.data(),
                                        first, first + bytes / 2, items};
    const RaceTimes times =
        race([&] { launch_tuned({}, arguments); },
             [&] { check_cuda(cudaMemsetAsync(first, 0x5a, bytes), "launching cudaMemset"); });
    std::printf("| %s | %.0f | %.0f | %.3f |\n", std::string(name_of(dtype)).c_str(),
                bytes / times.ours / 1e9, bytes / times.peer / 1e9, times.speedup());
  }
}

}  // namespace gridrun::bench
