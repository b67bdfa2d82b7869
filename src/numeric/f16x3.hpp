// An f32 matrix product as three f16 products on Hopper's tensor cores. docs/operations.md
// defines it; the kernel states the same rules on its own.
#pragma once

#include <cstdint>
#include <vector>

#include "numeric/half.hpp"
#include "numeric/tensor_product.hpp"

namespace gridrun::tensor {

// The f32 matrices a [m, k] and b [k, n], scaled and split into f16s.
class SplitOperands {
 public:
  // Each stretch of k of this length is one chain: low x high, high x low, then high x high.
  static constexpr std::uint64_t stretch = 32;

  SplitOperands(const Matrix& a, const Matrix& b, std::uint64_t m, std::uint64_t n,
                std::uint64_t k);

  // The memory that these sizes take.
  static std::uint64_t bytes(std::uint64_t m, std::uint64_t n, std::uint64_t k);

  // The scaled product over k from `begin`, a multiple of `stretch`, up to `end`.
  [[nodiscard]] Product product(std::uint64_t begin, std::uint64_t end) const;

  // What an element of that product is worth.
  [[nodiscard]] float unscaled(float sum, std::uint64_t row, std::uint64_t column) const;

 private:
  std::uint64_t depth_;  // of the f16 matrices
  std::vector<int> row_shifts_;
  std::vector<int> column_shifts_;
  std::vector<F16> a_;
  std::vector<F16> b_;
};

}  // namespace gridrun::tensor
