// The grid and block of a launch, for host and device code.
#pragma once

#include <cstdint>

#include "base/host_device.hpp"

namespace gridrun {

// Wider than CUDA's dim3, so that an illegal size survives to be named in an error.
struct Dim3 {
  std::uint64_t x = 1;
  std::uint64_t y = 1;
  std::uint64_t z = 1;

  [[nodiscard]] GRIDRUN_HOST_DEVICE constexpr std::uint64_t volume() const { return x * y * z; }
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  std::uint64_t shared_bytes = 0;
};

GRIDRUN_HOST_DEVICE constexpr std::uint64_t ceil_div(std::uint64_t count, std::uint64_t unit) {
  return (count / unit) + (count % unit != 0 ? 1 : 0);
}

}  // namespace gridrun
