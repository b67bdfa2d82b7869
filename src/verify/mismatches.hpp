// Compares an array with what it should hold, and keeps count of where it differs.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "verify/criterion.hpp"

namespace gridrun {

// The least and greatest of some indices.
struct IndexRange {
  std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t greatest = 0;

  void include(const IndexRange& other) {
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }
};

struct WrongElement {
  std::uint64_t index = 0;
  std::uint64_t got_bits = 0;
  std::uint64_t want_bits = 0;
};

// How an array differs from what it should hold. Rows are all axes but the last.
class Mismatches {
 public:
  static constexpr std::size_t kept_examples = 64;
  static constexpr std::uint64_t map_side = 32;

  Mismatches(Dtype array_dtype, Shape array_shape);

  // Compares the stretch `got`, which starts at index `first`. `scratch` is at least as long.
  void check(const Criterion& criterion, std::uint64_t first, std::span<const ConstBytes> inputs,
             ConstBytes got, Bytes scratch);
  void compare(std::uint64_t first, ConstBytes got, ConstBytes want,
               const Expected::ErrorRatio& ratio_of = {});
  void merge(const Mismatches& other);

  [[nodiscard]] std::uint64_t columns() const { return shape.empty() ? 1 : shape.back(); }
  [[nodiscard]] std::uint64_t rows() const { return element_count(shape) / columns(); }
  [[nodiscard]] std::uint64_t map_columns() const { return std::min(columns(), map_side); }
  [[nodiscard]] std::uint64_t map_rows() const { return std::min(rows(), map_side); }

  Dtype dtype;
  Shape shape;
  std::uint64_t checked = 0;
  std::uint64_t wrong = 0;
  std::uint64_t wrong_nans = 0;
  std::uint64_t wrong_poison = 0;
  double worst_ratio = 0;
  IndexRange wrong_indices;
  IndexRange wrong_rows;
  IndexRange wrong_columns;
  std::vector<WrongElement> examples;  // the first, in order
  // Wrong elements per cell, with the array cut into map_rows() x map_columns() cells.
  std::vector<std::uint64_t> map;

 private:
  void add_wrong(const WrongElement& element);
};

}  // namespace gridrun
