#pragma once

#include "ops/operation.hpp"

namespace gridrun {

// How to check c [m, n] = a [m, k] x b [k, n]. The buffers are a, b and c, in that order.
struct MatmulCheck {
  Dtype dtype = Dtype::f32;  // of a and b; tf32 allows for their loss of low bits
  std::uint64_t m = 0;
  std::uint64_t n = 0;
  std::uint64_t k = 0;
  // Whether the kernel may add in any order and truncate, instead of following the fma chain.
  bool bounded = false;

  [[nodiscard]] std::uint64_t reference_bytes(bool sampled) const;
  [[nodiscard]] Expectations expectations(const CheckRequest& request) const;
  // The bound grows with k and can hide a lost term or lost bits. These cannot.
  [[nodiscard]] std::vector<Probe> probes(std::uint64_t seed) const;
};

}  // namespace gridrun
