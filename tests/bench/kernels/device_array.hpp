#pragma once

// The benchmarks' inputs and outputs on the GPU.

#include <cstdint>
#include <memory>

#include "numeric/dtype.hpp"

namespace gridrun::bench {

class DeviceArray {
 public:
  // Floats are uniform in [-1, 1), and integers have random bits.
  DeviceArray(Dtype dtype, std::uint64_t count, std::uint64_t seed);

  [[nodiscard]] void* data() const { return data_.get(); }

  // Throws if any element is further than `tolerance` from that of `peer`: the speed of a wrong
  // result means nothing. Integers must be equal.
  void require_close_to(const DeviceArray& peer, double tolerance) const;

 private:
  struct Free {
    void operator()(void* data) const;
  };
  Dtype dtype_;
  std::uint64_t count_;
  std::unique_ptr<void, Free> data_;
};

}  // namespace gridrun::bench
