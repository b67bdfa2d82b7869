// The reference for c [m, n] = a [m, k] x b [k, n]. The buffers are a, b and c, in that order.
#pragma once

#include "case/reference.hpp"

namespace gridrun {

struct MatmulCheck {
  Dtype dtype = Dtype::f32;  // of a and b; tf32 allows for their loss of low bits
  std::uint64_t m = 0;
  std::uint64_t n = 0;
  std::uint64_t k = 0;
  // Whether the kernel may add in any order and truncate, instead of following the fma chain.
  bool bounded = false;
};

SharedReference matmul_reference(const MatmulCheck& check);

}  // namespace gridrun
