// The model of tensor_core.hpp for whole matrices, on all cores.
#pragma once

#include <cstdint>
#include <span>

#include "numeric/tensor_core.hpp"

namespace gridrun::tensor {

// A row-major matrix whose rows start `pitch` elements apart.
struct Matrix {
  const void* data = nullptr;
  std::uint64_t pitch = 0;
};

// a [m, k] x b [k, n]. An element is one chain from +0 in rising k.
struct Product {
  Format format;
  Adder adder;
  Matrix a;
  Matrix b;
  std::uint64_t m = 0;
  std::uint64_t n = 0;
  std::uint64_t k = 0;
  // Unless 0, a new chain starts after every so many products, and the chains' results are added
  // in rising k as ordinary f32s.
  std::uint64_t chain_length = 0;
};

// One element, by the definition. A NaN has nan_bits.
float element(const Product& product, std::uint64_t row, std::uint64_t column);

// Writes all of the packed c [m, n], with the same bits as `element` and far faster. Returns how
// many elements were beyond the vector code, which takes rows and columns that have no infinity
// and span under 64 powers of two.
std::uint64_t multiply(const Product& product, float* c);

}  // namespace gridrun::tensor
