#include "formats/indexed_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "formats/file_formats.hpp"
#include "formats/source_cache.hpp"
#include "formats/table_cell.hpp"

namespace gridrun {
namespace {

using AxisValues = std::array<std::uint64_t, max_axes>;

// "[3][17] 0.5", or "[] 0.5" for an array of no axes.
struct IndexedRow {
  AxisValues index{};
  std::size_t axes = 0;  // may pass max_axes
  std::string_view value;
};

std::optional<IndexedRow> parse_indexed_row(std::string_view text) {
  IndexedRow row;
  text = trim(text);
  if (!text.starts_with('[')) return std::nullopt;
  if (text.starts_with("[]")) text.remove_prefix(2);
  for (; text.starts_with('['); ++row.axes) {
    const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(),
                                              row.index[std::min(row.axes, max_axes - 1)]);
    text.remove_prefix(end - text.data());
    if (error != std::errc() || !text.starts_with(']')) return std::nullopt;
    text.remove_prefix(1);
  }
  row.value = CellReader(text, '\n').next();
  return row;
}

class IndexedFile : public ArrayFile {
 public:
  explicit IndexedFile(TextRows rows) : rows_(std::move(rows)) {
    find_shape();
    find_places();
  }

  [[nodiscard]] std::optional<Dtype> dtype() const override { return std::nullopt; }
  [[nodiscard]] Shape shape(Dtype /*dtype*/, bool /*matrix*/) const override { return shape_; }
  [[nodiscard]] std::vector<std::string> notes() const override { return rows_.notes(); }

  [[nodiscard]] SharedSource source(Dtype dtype, const Shape& shape, bool /*cast*/) const override {
    require_stated_shape(rows_.path(), shape_, shape);
    return sources_.get(dtype, [&](Dtype stored) { return parse(stored); });
  }

 private:
  [[nodiscard]] IndexedRow split_row(const TextRow& row) const {
    const std::optional<IndexedRow> parts = parse_indexed_row(row.text);
    if (!parts) {
      rows_.refuse(row, fmt::format("expected '[index] value', but found '{}'",
                                    printable(shortened(row.text, 40))));
    }
    if (parts->axes > max_axes) {
      rows_.refuse(row, fmt::format("it has more than the limit of {} axes", max_axes));
    }
    return *parts;
  }

  void find_shape() {
    struct alignas(64) Sizes : AxisValues {};  // a cache line for each thread
    const TextRow first = rows_.at(0);
    shape_.resize(split_row(first).axes);
    std::vector<Sizes> seen(thread_count());
    rows_.for_each([&](const TextRow& row, unsigned thread) {
      const IndexedRow parts = split_row(row);
      if (parts.axes != shape_.size()) {
        rows_.refuse(row, fmt::format("this row's index is {}-dimensional, but line {}'s is "
                                      "{}-dimensional",
                                      parts.axes, first.line, shape_.size()));
      }
      for (std::size_t axis = 0; axis < parts.axes; ++axis) {
        seen[thread][axis] = std::max(seen[thread][axis], saturating_add(parts.index[axis], 1));
      }
    });
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      for (const Sizes& sizes : seen) shape_[axis] = std::max(shape_[axis], sizes[axis]);
    }
  }

  void find_places() {
    places_.resize(rows_.count());
    rows_.for_each([&](const TextRow& row, unsigned) {
      const IndexedRow parts = split_row(row);
      std::uint64_t place = 0;
      for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
        place = saturating_add(saturating_multiply(place, shape_[axis]), parts.index[axis]);
      }
      places_[row.index] = place;
    });
    // If any element is missing, one of the first count + 1 is.
    std::vector<bool> given(places_.size() + 1);
    for (std::size_t row = 0; row < places_.size(); ++row) {
      if (places_[row] >= given.size()) continue;
      if (given[places_[row]]) throw_repeat(row);
      given[places_[row]] = true;
    }
    const std::uint64_t missing = std::ranges::find(given, false) - given.begin();
    if (missing < element_count(shape_)) throw_gap(missing);
  }

  [[noreturn]] void throw_repeat(std::size_t row) const {
    const auto earlier = std::ranges::find(places_, places_[row]) - places_.begin();
    rows_.refuse(rows_.at(row),
                 fmt::format("{} was given on line {} already", format_index(shape_, places_[row]),
                             rows_.at(earlier).line));
  }

  [[noreturn]] void throw_gap(std::uint64_t missing) const {
    const auto next = std::find_if(places_.begin(), places_.end() - 1,
                                   [&](std::uint64_t place) { return place > missing; });
    rows_.refuse(rows_.at(next - places_.begin()),
                 fmt::format("{} is missing from an array of shape {}",
                             format_index(shape_, missing), format_shape(shape_)));
  }

  [[nodiscard]] SharedSource parse(Dtype dtype) const {
    const CellParser parser = cell_parser(dtype);
    const std::size_t size = size_of(dtype);
    auto elements = std::make_shared<HostArray>(dtype, Shape{places_.size()});
    rows_.for_each([&](const TextRow& row, unsigned) {
      const std::string_view value = split_row(row).value;
      if (!parser(value, '.', &elements->bytes()[places_[row.index] * size])) {
        rows_.refuse(row, cell_problem(value, '.', dtype));
      }
    });
    return elements;
  }

  TextRows rows_;
  Shape shape_;
  std::vector<std::uint64_t> places_;  // each row's flat index
  SourceCache sources_;
};

}  // namespace

bool is_indexed_row(std::string_view text) { return parse_indexed_row(text).has_value(); }

std::unique_ptr<ArrayFile> open_indexed_file(TextRows rows) {
  return std::make_unique<IndexedFile>(std::move(rows));
}

}  // namespace gridrun
