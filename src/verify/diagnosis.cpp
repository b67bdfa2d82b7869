#include "verify/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "case/geometry.hpp"
#include "verify/bits_and_tiles.hpp"
#include "verify/patterns.hpp"
#include "verify/poison.hpp"

namespace gridrun {
namespace {

std::string labelled(const BufferContext& buffer) {
  return fmt::format("'{}' {}", buffer.name, format_shape(buffer.shape));
}

std::string format_example(const Mismatches& found, const WrongElement& element,
                           std::string_view wanted) {
  std::string got = format_bits(found.dtype, element.got_bits);
  std::string want = format_bits(found.dtype, element.want_bits);
  if (element.got_bits == poison_bits(found.dtype, Poison::first)) {
    got += " (the poison)";
  } else if (got == want) {  // NaNs
    got += fmt::format(" ({:#x})", element.got_bits);
    want += fmt::format(" ({:#x})", element.want_bits);
  }
  return fmt::format("{} got {}, {} {}", format_index(found.shape, element.index), got, wanted,
                     want);
}

constexpr std::size_t examples_shown = 5;

std::string first_examples(const Mismatches& found, std::string_view wanted) {
  std::string text;
  for (const WrongElement& element :
       std::span(found.examples).first(std::min(examples_shown, found.examples.size()))) {
    text += "\n" + format_example(found, element, wanted);
  }
  return text;
}

// Those that the first do not show already.
std::string worst_examples(const Mismatches& found) {
  if (found.examples.size() <= examples_shown) return "";
  std::string text;
  for (const WrongElement& element : found.worst) {
    if (element.index < found.examples[examples_shown].index) break;
    text += fmt::format("\n{}: {}", text.empty() ? "the worst" : "     then",
                        format_example(found, element, "wanted"));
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

double exact_total(const HostArray& array) {
  double total = 0;
  for (std::uint64_t i = 0; i < element_count(array.shape()); ++i) total += array.at(i).real();
  return total;
}

// Whether a plain f32 loop over the inputs could itself be this far off.
bool fits_long_sum(const BufferContext& output, const Mismatches& found,
                   const Criterion& criterion) {
  if (criterion.reference != "function" || found.dtype != Dtype::f32) return false;
  const double wanted_total = exact_total(*criterion.expected.whole);
  std::uint64_t terms = 0;
  for (const SharedArray& input : output.inputs) {
    const std::uint64_t own =
        input ? element_count(input->shape()) / element_count(output.shape) : 0;
    if (own < 10'000) continue;
    // A reference that has the sum of an input to the last bits did not lose any.
    if (std::abs(exact_total(*input) - wanted_total) <= 0x1p-23 * std::abs(wanted_total))
      return false;
    terms = std::max(terms, own);
  }
  const WrongElement& worst = found.worst.front();
  const double want =
      element_at(found.dtype, std::as_bytes(std::span(&worst.want_bits, 1)), 0).real();
  return terms > 0 &&
         worst.error <= std::min(1e-2, static_cast<double>(terms) * 0x1p-24) * std::abs(want);
}

// Only what the wrong values themselves suggest.
std::string hint_from_values(const BufferContext& output, const Mismatches& found,
                             const Criterion& criterion) {
  constexpr double most_rounding_margin = 10;
  if (found.wrong_zeros == found.wrong) {
    if (found.wrong == found.checked) return "\nthe output is all zero";
    return found.wrong > 1 ? "\nevery wrong one is zero" : "";
  }
  if (found.wrong_nans == found.checked) return "\nall are NaN";
  if (fits_long_sum(output, found, criterion)) {
    return "\nif the reference adds this many terms in float, its own rounding can be as large: "
           "sum in double there";
  }
  if (found.margin > most_rounding_margin || criterion.expected.rule != Rule::tolerance) return "";
  return fmt::format(
      "\nevery element is within {:.3g} times the tolerance: is this rounding? "
      "If so, set a wider rtol or atol",
      std::ceil(found.margin * 10) / 10);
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
                     labelled(input), first_examples(found, "was"), format_patterns(found));
}

std::string explain_unwritten(const BufferContext& output, const Mismatches& found,
                              std::uint64_t unwritten) {
  std::string text = fmt::format("{} of {} in {} never written", unwritten,
                                 counted(element_count(output.shape), "element"), labelled(output));
  if (found.wrong > found.wrong_poison) {
    text += fmt::format(", and {} more wrong", found.wrong - found.wrong_poison);
  }
  text += "." + first_examples(found, "wanted") + format_patterns(found);
  if (const ThreadCover cover = cover_of(output); cover.too_few) {
    text += cover.text + ": is the grid too small, or rounded down?";
  }
  return text;
}

std::string explain_unchanged(const BufferContext& output, const Mismatches& found,
                              const Criterion& criterion) {
  const std::uint64_t index = found.unchanged.first_left();
  const auto element_of = [&](const SharedArray& array) {
    return format_element(found.dtype, &array->bytes()[index * size_of(found.dtype)]);
  };
  std::string text = fmt::format(
      "{} of the {} in {} that the reference changes were left as they were.\n{} is still {}",
      found.unchanged.left, counted(found.unchanged.due, "element"), labelled(output),
      format_index(found.shape, index), element_of(criterion.before));
  if (criterion.expected.whole) text += ", wanted " + element_of(criterion.expected.whole);
  text += format_patterns(found);
  if (const ThreadCover cover = cover_of(output); cover.too_few && index > 0) {
    text += cover.text + ": is the grid too small, or rounded down?";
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
  text += worst_examples(found) + format_patterns(found);
  if (criterion.needs_equal_bits() && !criterion.expected.model.empty()) {
    text += format_bits_and_tiles(found, criterion.expected);
  }
  return text + hint_from_values(output, found, criterion);
}

}  // namespace gridrun
