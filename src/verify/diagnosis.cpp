#include "verify/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "case/geometry.hpp"
#include "verify/poison.hpp"

namespace gridrun {
namespace {

constexpr std::string_view accumulation_hint =
    "does the kernel add to its output? If so, list it under inputs too, as {constant: 0}";

std::string labelled(const BufferContext& buffer) {
  return fmt::format("'{}' {}", buffer.name, format_shape(buffer.shape));
}

std::string first_examples(const Mismatches& found, std::string_view wanted) {
  constexpr std::size_t shown = 5;
  std::string text;
  for (const WrongElement& element :
       std::span(found.examples).first(std::min(shown, found.examples.size()))) {
    std::string got = format_bits(found.dtype, element.got_bits);
    std::string want = format_bits(found.dtype, element.want_bits);
    if (element.got_bits == poison_bits(found.dtype, Poison::first)) {
      got += " (the poison)";
    } else if (got == want) {  // NaNs
      got += fmt::format(" ({:#x})", element.got_bits);
      want += fmt::format(" ({:#x})", element.want_bits);
    }
    text += fmt::format("\n{} got {}, {} {}", format_index(found.shape, element.index), got, wanted,
                        want);
  }
  return text;
}

// How the launch's threads lie over the buffer, if there is one for each element.
struct ThreadCover {
  std::string text;
  bool too_many = false;
  bool too_few = false;
};

ThreadCover cover_of(const BufferContext& buffer) {
  if (!buffer.launch) return {};
  const auto& [grid, block, shared] = *buffer.launch;
  const Dim3 threads{grid.x * block.x, grid.y * block.y, grid.z * block.z};
  const std::string launch = format_launch(*buffer.launch);
  if (threads.y * threads.z == 1 || buffer.shape.size() < 2) {
    const std::uint64_t count = element_count(buffer.shape);
    return {fmt::format("\n{} has {} for {}", launch, counted(threads.volume(), "thread"),
                        counted(count, "element")),
            threads.volume() > count, threads.volume() < count};
  }
  const Dim3 extent = extent_of(buffer.shape);
  return {fmt::format("\n{} covers {} x {}{}", launch, threads.x, threads.y,
                      threads.z > 1 ? fmt::format(" x {}", threads.z) : ""),
          threads.x > extent.x || threads.y > extent.y || threads.z > extent.z,
          threads.x < extent.x || threads.y < extent.y || threads.z < extent.z};
}

std::string where_wrong(const Mismatches& found) {
  const std::uint64_t count = element_count(found.shape);
  if (found.wrong < 2 || found.wrong == found.checked) return "";
  const auto& [first_row, last_row] = found.wrong_rows;
  const auto& [first_column, last_column] = found.wrong_columns;
  const auto& [first, last] = found.wrong_indices;
  const bool is_matrix = found.rows() > 1 && found.columns() > 1;
  if (is_matrix && first_row == last_row) return fmt::format("\nall are in row {}", first_row);
  if (is_matrix && first_column == last_column) {
    return fmt::format("\nall are in column {}", first_column);
  }
  if (is_matrix && first == found.columns() && found.wrong == count - first) {
    return "\nonly the first row is right: is the row stride wrong?";
  }
  if (found.wrong == count - first) {
    return fmt::format("\nthey are the tail, from index {} on", first);
  }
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

bool looks_transposed(const Mismatches& found, const Criterion& criterion) {
  if (!criterion.expected.random_access || found.shape.size() != 2 || found.examples.size() < 2) {
    return false;
  }
  Mismatches transposed(found.dtype, found.shape);
  for (const WrongElement& element : found.examples) {
    const std::uint64_t origin =
        (element.index % found.rows() * found.columns()) + (element.index / found.rows());
    alignas(8) std::array<std::byte, 8> want{};
    alignas(8) const auto got = std::bit_cast<std::array<std::byte, 8>>(element.got_bits);
    const std::size_t size = size_of(found.dtype);
    criterion.expected.fill(origin, {}, Bytes(want).first(size));
    transposed.compare(origin, ConstBytes(got).first(size), ConstBytes(want).first(size),
                       criterion.expected.error_ratio);
  }
  return transposed.wrong == 0;
}

}  // namespace

std::string format_bits(Dtype dtype, std::uint64_t bits) {
  return format_element(dtype, reinterpret_cast<const std::byte*>(&bits));
}

std::string explain_stray_writes(const BufferContext& buffer, const Mismatches& zone,
                                 bool past_end) {
  const std::uint64_t length = element_count(zone.shape);
  const auto origin = static_cast<std::int64_t>(past_end ? element_count(buffer.shape) : -length);
  const auto& [least, greatest] = zone.wrong_indices;
  std::string text =
      fmt::format("{} written {} {}.", counted(zone.wrong, "element"),
                  past_end ? "past the end of" : "before the start of", labelled(buffer));
  text += fmt::format("\nat flat index {}", origin + static_cast<std::int64_t>(least));
  if (greatest > least) text += fmt::format(" to {}", origin + static_cast<std::int64_t>(greatest));
  if (past_end ? greatest == length - 1 : least == 0) {
    text += ", where the guard zone ends: there may be more";
  }
  if (const ThreadCover cover = cover_of(buffer); past_end && cover.too_many) {
    text += cover.text + ": is a bounds check missing, or off by one?";
  }
  return text;
}

std::string explain_modified_input(const BufferContext& input, const Mismatches& found) {
  return fmt::format("{} of the input {} changed.{}{}", counted(found.wrong, "element"),
                     labelled(input), first_examples(found, "was"), where_wrong(found));
}

std::string explain_unwritten(const BufferContext& output, const Mismatches& found,
                              std::uint64_t unwritten) {
  std::string text = fmt::format("{} of {} in {} never written", unwritten,
                                 counted(element_count(output.shape), "element"), labelled(output));
  if (found.wrong > found.wrong_poison) {
    text += fmt::format(", and {} more wrong", found.wrong - found.wrong_poison);
  }
  text += "." + first_examples(found, "wanted") + where_wrong(found);
  if (const ThreadCover cover = cover_of(output); cover.too_few) {
    text += cover.text + ": is the grid too small, or rounded down?";
  } else if (unwritten == element_count(output.shape) && !is_integer(found.dtype)) {
    text += fmt::format("\n{}", accumulation_hint);  // adding can leave the poison as it was
  }
  return text;
}

std::string explain_mismatch(const BufferContext& output, const Mismatches& found,
                             const Criterion& criterion) {
  std::string text =
      fmt::format("{} of {} in {} wrong.{}", found.wrong,
                  counted(found.checked, criterion.sample ? "sampled element" : "element"),
                  labelled(output), first_examples(found, "wanted"));
  if (looks_transposed(found, criterion)) {
    return text + "\nthe result looks transposed: are rows and columns swapped?";
  }
  text += where_wrong(found);
  if (found.worst_ratio < 100) {
    text += fmt::format(
        "\nevery element is within {:.3g} times the tolerance: is this rounding? "
        "If so, set a wider rtol or atol",
        std::ceil(found.worst_ratio * 10) / 10);
  }
  if (found.wrong_nans == found.checked) {
    text += fmt::format("\nall are NaN: {}", accumulation_hint);
  }
  return text;
}

}  // namespace gridrun
