#include "verify/patterns.hpp"

#include <fmt/format.h>

namespace gridrun {
namespace {

// "rows", "columns", or "indices on axis 1".
std::string axis_noun(const Shape& shape, std::size_t axis) {
  if (shape.size() == 1) return "indices";
  if (shape.size() == 2) return axis == 0 ? "rows" : "columns";
  return fmt::format("indices on axis {}", axis);
}

// For more than two axes: "[2][0..63][any]".
std::string format_axis_ranges(const Mismatches& found) {
  std::string text;
  bool is_narrowed = false;
  for (std::size_t axis = 0; axis < found.shape.size(); ++axis) {
    const auto& [least, greatest] = found.wrong_axes[axis].range;
    if (least == 0 && greatest + 1 == found.shape[axis]) {
      text += "[any]";
      continue;
    }
    is_narrowed = true;
    text +=
        least == greatest ? fmt::format("[{}]", least) : fmt::format("[{} to {}]", least, greatest);
  }
  return is_narrowed ? "\nall are within " + text : "";
}

std::string format_extent(const Mismatches& found) {
  const std::uint64_t count = element_count(found.shape);
  const auto& [first_row, last_row] = found.wrong_rows;
  const auto& [first_column, last_column] = found.wrong_axes.back().range;
  const auto& [first, last] = found.wrong_indices;
  const bool is_matrix = found.rows() > 1 && found.columns() > 1;
  const bool is_tail = found.wrong == count - first;
  if (found.shape.size() > 2) {
    const std::string ranges = format_axis_ranges(found);
    if (!ranges.empty() || !is_tail) return ranges;
  }
  if (is_matrix && first_row == last_row) return fmt::format("\nall are in row {}", first_row);
  if (is_matrix && first_column == last_column) {
    return fmt::format("\nall are in column {}", first_column);
  }
  if (is_matrix && first == found.columns() && is_tail) {
    return "\nonly the first row is right: is the row stride wrong?";
  }
  if (is_tail) return fmt::format("\nthey are the tail, from index {} on", first);
  const bool all_over = is_matrix ? last_row - first_row + 1 == found.rows() &&
                                        last_column - first_column + 1 == found.columns()
                                  : last - first + 1 == count;
  if (all_over) return "";
  if (is_matrix) {
    return fmt::format("\nall are within rows {} to {} and columns {} to {}", first_row, last_row,
                       first_column, last_column);
  }
  return fmt::format("\nall are within indices {} to {}", first, last);
}

// "31 mod 32" or "16 to 31 mod 32": one stretch of a period that is a power of two, and that comes
// round often enough to be no accident. Of several, the one that leaves out the most.
std::string format_period(const AxisPattern& axis) {
  constexpr std::size_t least_distinct = 4;
  const std::uint64_t span = axis.range.greatest - axis.range.least;
  std::string best;
  double best_share = 0.51;
  for (std::uint64_t period = 2; period <= AxisPattern::longest_period && period <= span;
       period *= 2) {
    IndexRange within;
    for (std::uint64_t residue = 0; residue < AxisPattern::longest_period; ++residue) {
      if (axis.residues[residue]) within.include({residue % period, residue % period});
    }
    const double share =
        static_cast<double>(within.greatest - within.least + 1) / static_cast<double>(period);
    // Two indices always share some period, so a short one must come round several times.
    const bool is_telling = axis.residues.count() >= 2 * least_distinct || share <= 1.0 / 16 ||
                            (axis.residues.count() >= least_distinct && share <= 1.0 / 4);
    if (share >= best_share || !is_telling) continue;
    best_share = share;
    best = within.least == within.greatest
               ? fmt::format("{} mod {}", within.least, period)
               : fmt::format("{} to {} mod {}", within.least, within.greatest, period);
  }
  return best;
}

}  // namespace

std::string format_patterns(const Mismatches& found) {
  if (found.wrong < 2 || found.wrong == found.checked) return "";
  std::string text = format_extent(found);
  for (std::size_t axis = 0; axis < found.shape.size(); ++axis) {
    if (const std::string period = format_period(found.wrong_axes[axis]); !period.empty()) {
      text += fmt::format("\nall are at {} {}", axis_noun(found.shape, axis), period);
    }
  }
  return text;
}

}  // namespace gridrun
