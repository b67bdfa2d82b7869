// How `split_k` divides matmul's k, for the kernels and for the CPU alike. Each range is summed
// apart, from +0, as a whole k would be. The ranges' sums (f32, f64 or wrapping integers, never
// rounded to 16 bits) are then added in rising order, and the total is stored as any sum is.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/launch_shape.hpp"
#include "numeric/dtype.hpp"

namespace gridrun {

// Ranges start at multiples of this, and so never cut a kernel's step or a tensor core's group.
inline constexpr std::uint64_t k_range_unit = 128;

// Ranges of whole units, as equal as can be, with the longer ones first.
class KRanges {
 public:
  constexpr KRanges() = default;

  // There are fewer ranges than `split_k` if k has fewer units, and always at least one.
  constexpr KRanges(std::uint64_t k, std::uint64_t split_k)
      : k_(k),
        count_(std::max<std::uint64_t>(1, std::min(split_k, ceil_div(k, k_range_unit)))),
        units_(ceil_div(k, k_range_unit) / count_),
        longer_(ceil_div(k, k_range_unit) % count_) {}

  [[nodiscard]] GRIDRUN_HOST_DEVICE constexpr std::uint64_t count() const { return count_; }

  [[nodiscard]] GRIDRUN_HOST_DEVICE constexpr std::uint64_t begin(std::uint64_t range) const {
    return ((range * units_) + (range < longer_ ? range : longer_)) * k_range_unit;
  }

  [[nodiscard]] GRIDRUN_HOST_DEVICE constexpr std::uint64_t end(std::uint64_t range) const {
    return range + 1 == count_ ? k_ : begin(range + 1);
  }

 private:
  std::uint64_t k_ = 0;
  std::uint64_t count_ = 1;
  std::uint64_t units_ = 0;   // in each range
  std::uint64_t longer_ = 0;  // how many ranges have one unit more
};

// What `split_k: auto` means: enough ranges to give a large GPU one tile for each multiprocessor.
// It decides a result's bits, so it must not depend on the GPU at hand.
constexpr std::uint64_t automatic_split_k(Dtype dtype, std::uint64_t m, std::uint64_t n,
                                          std::uint64_t k) {
  constexpr std::uint64_t multiprocessors = 128;
  constexpr std::uint64_t fewest_that_pay = 4;  // for the second kernel, which adds the ranges
  if (m == 0 || n == 0) return 1;
  // CUDA cores need large tiles. Tensor cores are so fast that writing and adding the ranges' sums
  // counts for more, so they take small tiles and few ranges.
  const bool on_cores = dtype == Dtype::f32 || dtype == Dtype::i32;
  const bool narrow = size_of(dtype) < sizeof(float);
  const std::uint64_t tile_m = on_cores ? 256 : 64;
  const std::uint64_t tile_n = narrow ? 64 : 128;
  const std::uint64_t shortest_range = narrow ? 512 : 256;
  const std::uint64_t ranges =
      std::min(multiprocessors / ceil_div(m, tile_m) / ceil_div(n, tile_n), k / shortest_range);
  return ranges >= fewest_that_pay ? ranges : 1;
}

}  // namespace gridrun
