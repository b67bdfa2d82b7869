#include "case/geometry.hpp"

#include <fmt/format.h>

#include <array>

#include "base/error.hpp"

namespace gridrun {
namespace {

// The same on every GPU from sm_75 on, so a login node can check them.
constexpr std::uint64_t most_block_threads = 1024;
constexpr Dim3 largest_block{1024, 1024, 64};
constexpr Dim3 largest_grid{2147483647, 65535, 65535};
// Hopper's and Blackwell's. A GPU with less fails the case when it runs.
constexpr std::uint64_t most_shared_bytes = 232448;

void require_within(std::string_view what, const Dim3& size, const Dim3& limit) {
  const std::array sizes = {size.x, size.y, size.z};
  const std::array limits = {limit.x, limit.y, limit.z};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (sizes[axis] >= 1 && sizes[axis] <= limits[axis]) continue;
    throw BadInput(fmt::format("{} {} is illegal: its {} size must be from 1 to the limit of {}",
                               what, format_dim3(size), "xyz"[axis], limits[axis]));
  }
}

}  // namespace

Dim3 extent_of(const Shape& shape) {
  Dim3 extent;
  const std::size_t axes = shape.size();
  if (axes >= 1) extent.x = shape[axes - 1];
  if (axes >= 2) extent.y = shape[axes - 2];
  if (axes >= 3) extent.z = element_count({shape.begin(), shape.end() - 2});
  return extent;
}

Dim3 covering_grid(const Shape& output, const Dim3& block, bool flat) {
  if (element_count(output) == 0) return {};
  if (flat) return {ceil_div(element_count(output), block.x)};
  const Dim3 extent = extent_of(output);
  return {ceil_div(extent.x, block.x), ceil_div(extent.y, block.y), ceil_div(extent.z, block.z)};
}

void require_legal_block(const Dim3& block) {
  require_within("block", block, largest_block);
  if (block.volume() > most_block_threads) {
    throw BadInput(fmt::format("block {} has {} threads; the limit is {} threads per block",
                               format_dim3(block), block.volume(), most_block_threads));
  }
}

void require_legal_grid(const Dim3& grid) { require_within("grid", grid, largest_grid); }

void require_legal_shared(std::uint64_t bytes) {
  if (bytes <= most_shared_bytes) return;
  throw BadInput(fmt::format("{} bytes of shared memory is illegal: the limit is {} per block",
                             bytes, most_shared_bytes));
}

std::string format_dim3(const Dim3& size) {
  Shape sizes = {size.x, size.y, size.z};
  while (sizes.size() > 1 && sizes.back() == 1) sizes.pop_back();
  return format_shape(sizes);
}

std::string format_launch(const LaunchShape& shape) {
  return fmt::format("grid {} x block {}", format_dim3(shape.grid), format_dim3(shape.block));
}

}  // namespace gridrun
