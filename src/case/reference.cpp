#include "case/reference.hpp"

#include <algorithm>
#include <numeric>

#include "array/generators.hpp"

namespace gridrun {

std::optional<std::vector<std::uint64_t>> Coverage::positions(const Shape& shape) const {
  if (!sample_seed) return std::nullopt;
  constexpr std::uint64_t seeded = 4096;
  constexpr std::uint64_t per_edge = 256;
  const std::uint64_t count = element_count(shape);
  std::vector<std::uint64_t> indices(std::min(count, seeded));
  if (count <= seeded) {
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
  }
  uniform_source(Dtype::i64, seeded_bits(*sample_seed, "(sample)"), Number(0), Number(count))
      ->read(0, std::as_writable_bytes(std::span(indices)));
  const std::uint64_t columns = shape.back();
  const std::uint64_t last_row = (count / columns) - 1;
  for (std::uint64_t step = 0; step < per_edge; ++step) {
    const std::uint64_t column = (columns - 1) * step / (per_edge - 1);
    const std::uint64_t row = last_row * step / (per_edge - 1);
    indices.insert(indices.end(), {step, count - 1 - step, column, (last_row * columns) + column,
                                   row * columns, (row * columns) + columns - 1});
  }
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
  return indices;
}

Expected expect_bits(SharedSource wanted) {
  return {.fill = [wanted = std::move(wanted)](std::uint64_t first, std::span<const ConstBytes>,
                                               Bytes want) { wanted->read(first, want); },
          .random_access = true};
}

Expected expect_near(SharedArray wanted) {
  Expected expected = expect_bits(wanted);
  if (!is_integer(wanted->dtype())) expected.rule = Rule::tolerance;
  expected.whole = std::move(wanted);
  return expected;
}

}  // namespace gridrun
