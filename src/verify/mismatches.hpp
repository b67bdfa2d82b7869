// Compares an array with what it should hold, and keeps count of where it differs.
#pragma once

#include <bitset>
#include <limits>
#include <vector>

#include "verify/criterion.hpp"
#include "verify/unchanged.hpp"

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

// The indices that wrong elements have along one axis.
struct AxisPattern {
  static constexpr std::uint64_t longest_period = 256;

  IndexRange range;
  std::bitset<longest_period> residues;  // modulo that, which tells every shorter power of two

  void include(const AxisPattern& other) {
    range.include(other.range);
    residues |= other.residues;
  }
};

struct WrongElement {
  std::uint64_t index = 0;
  std::uint64_t got_bits = 0;
  std::uint64_t want_bits = 0;
  double error = 0;
};

// Rows are all axes but the last.
class Mismatches {
 public:
  static constexpr std::size_t kept_examples = 64;
  static constexpr std::size_t kept_worst = 3;
  static constexpr std::uint64_t map_side = 32;

  Mismatches(Dtype array_dtype, Shape array_shape);

  // Compares the stretch `got`, which starts at index `first`. `scratch` is at least as long.
  void check(const Criterion& criterion, std::uint64_t first, std::span<const ConstBytes> inputs,
             ConstBytes got, Bytes scratch);
  // Without `ratio_of` the bits must be the same.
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
  // Over all that were checked, right ones too.
  double max_error = 0;
  double margin = 0;  // the largest error ratio
  // These are about the wanted values, and say how much the check can see.
  bool any_finite = false;
  std::uint64_t nonzero = 0;  // not counted under Rule::bits, where none is blind
  std::uint64_t blind = 0;    // of those, how many a 0 would pass for
  UnchangedCount unchanged;   // for an in-place output

  std::uint64_t wrong = 0;
  std::uint64_t wrong_nans = 0;
  std::uint64_t wrong_zeros = 0;
  std::uint64_t wrong_poison = 0;
  std::uint64_t wrong_bits = 0;  // each bit in which some wrong element differs
  IndexRange wrong_indices;
  IndexRange wrong_rows;
  std::vector<AxisPattern> wrong_axes;
  std::vector<WrongElement> examples;  // the first, in order
  std::vector<WrongElement> worst;     // the largest error first
  // Wrong elements per cell, with the array cut into map_rows() x map_columns() cells.
  std::vector<std::uint64_t> map;

 private:
  void check_stretch(const Criterion& criterion, std::uint64_t first, ConstBytes got,
                     ConstBytes want);
  void measure_reach(const Criterion& criterion, std::uint64_t first, ConstBytes want);
  void add_wrong(const WrongElement& element);
  void add_worst(const WrongElement& element);
};

}  // namespace gridrun
