#include "base/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace gridrun {

std::uint64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, saturating_multiply);
}

std::string format_shape(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::string format_index(const Shape& shape, std::uint64_t flat) {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return fmt::format("[{}]", fmt::join(index, "]["));
}

}  // namespace gridrun
