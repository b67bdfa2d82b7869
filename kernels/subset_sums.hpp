// subset_sums: its arguments and the tuned kernel's launcher.
#pragma once

#include <cstdint>

#include "base/launch_shape.hpp"
#include "kernels/launch_stream.hpp"
#include "numeric/dtype.hpp"

namespace gridrun {

// Arrays start on a 256-byte boundary. The totals have 2^items elements.
struct SubsetSumsArguments {
  Dtype dtype = Dtype::f32;
  const void* weights = nullptr;
  const void* profits = nullptr;
  void* total_weight = nullptr;
  void* total_profit = nullptr;
  unsigned items = 0;  // 0 to 32
};

// Returns the shape that it chose.
LaunchShape launch_tuned(LaunchStream queue, const SubsetSumsArguments& arguments);

}  // namespace gridrun
