// The shapes of arrays, and sums of sizes that cannot wrap.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace gridrun {

// Sizes in C order. No axes is one element.
using Shape = std::vector<std::uint64_t>;

constexpr std::size_t max_axes = 8;

// Sizes saturate, so that an absurd one is refused for its memory instead of wrapping to small.
constexpr std::uint64_t saturating_multiply(std::uint64_t left, std::uint64_t right) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(left, right, &product) ? std::numeric_limits<std::uint64_t>::max()
                                                       : product;
}

constexpr std::uint64_t saturating_add(std::uint64_t left, std::uint64_t right) {
  return left + right < left ? std::numeric_limits<std::uint64_t>::max() : left + right;
}

std::uint64_t element_count(const Shape& shape);

// "[40, 100]"
std::string format_shape(const Shape& shape);
// "[3][17]"
std::string format_index(const Shape& shape, std::uint64_t flat);

}  // namespace gridrun
