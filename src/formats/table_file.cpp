#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/file_formats.hpp"
#include "formats/source_cache.hpp"
#include "formats/table_cell.hpp"
#include "formats/table_layout.hpp"

namespace gridrun {
namespace {

bool has_leading_zero(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && cell[1] >= '0' && cell[1] <= '9';
}

class TableFile : public ArrayFile {
 public:
  explicit TableFile(TextRows rows)
      : rows_(std::move(rows)),
        layout_(find_table_layout(rows_)),
        row_count_(rows_.count() - layout_.first_row.index) {}

  [[nodiscard]] std::optional<Dtype> dtype() const override { return std::nullopt; }

  [[nodiscard]] Shape shape(Dtype dtype, bool matrix) const override {
    if (row_count_ == 0) refuse_shapeless_empty_file(rows_.path());
    parsed(dtype);  // a broken row is the better message than the shape that it leads to
    if (!matrix && is_vector()) return {row_count_ * layout_.columns};
    return {row_count_, layout_.columns};
  }

  [[nodiscard]] SharedSource source(Dtype dtype, const Shape& shape, bool /*cast*/) const override {
    SharedSource elements = parsed(dtype);
    if (!fits(shape)) {
      refuse_file(rows_.path(),
                  fmt::format("it has {} of {}, but the job needs {}", counted(row_count_, "row"),
                              counted(layout_.columns, "number"), format_shape(shape)));
    }
    return elements;
  }

  [[nodiscard]] std::vector<std::string> notes() const override {
    std::vector<std::string> notes = rows_.notes();
    notes.insert(notes.begin(), layout_.notes.begin(), layout_.notes.end());
    return notes;
  }

 private:
  [[nodiscard]] bool is_vector() const { return row_count_ <= 1 || layout_.columns == 1; }

  [[nodiscard]] bool fits(const Shape& shape) const {
    if (element_count(shape) != row_count_ * layout_.columns) return false;
    return row_count_ == 0 || (shape.size() <= 1 ? is_vector() : shape.back() == layout_.columns);
  }

  SharedSource parsed(Dtype dtype) const {
    return sources_.get(dtype, [&](Dtype stored) { return parse(stored); });
  }

  [[nodiscard]] SharedSource parse(Dtype dtype) const {
    const CellParser parser = cell_parser(dtype);
    const std::uint64_t first = layout_.first_row.index;
    const std::uint64_t row_bytes = layout_.columns * size_of(dtype);
    if (saturating_multiply(row_count_, layout_.columns) > rows_.byte_count()) {
      // Some row must be short: find it without allocating what the first row promises.
      std::vector<std::byte> discarded(row_bytes);
      rows_.scan(first, [&](const TextRow& row) {
        parse_row(row, dtype, parser, discarded.data());
        return true;
      });
    }
    auto elements =
        std::make_shared<HostArray>(dtype, Shape{row_count_, row_bytes / size_of(dtype)});
    rows_.for_each([&](const TextRow& row, unsigned) {
      if (row.index < first) return;
      parse_row(row, dtype, parser, &elements->bytes()[(row.index - first) * row_bytes]);
    });
    return elements;
  }

  [[gnu::flatten]] void parse_row(const TextRow& row, Dtype dtype, CellParser parser,
                                  std::byte* into) const {
    const std::size_t element_size = size_of(dtype);
    CellReader cells(row.text, layout_.separator);
    for (std::uint64_t skipped = 0; skipped < layout_.empty_before; ++skipped) {
      if (cells.at_end() || !cells.next().empty()) refuse_ragged(row);
    }
    std::string_view previous;
    for (std::uint64_t column = 0; column < layout_.columns; ++column) {
      if (cells.at_end()) refuse_ragged(row);
      const std::string_view cell = cells.next();
      if (!parser(cell, layout_.decimal_mark, into + (column * element_size))) {
        refuse_cell(row, column, cell, dtype);
      }
      if (column > 0 && has_leading_zero(cell)) refuse_if_split(row, previous, cell);
      previous = cell;
    }
    std::uint64_t empty_after = 0;
    for (; !cells.at_end(); ++empty_after) {
      if (!cells.next().empty()) refuse_ragged(row);
    }
    // Tabs at the end of a line are as invisible as spaces.
    if (empty_after != layout_.empty_after && layout_.separator != '\t') refuse_ragged(row);
  }

  // A leading zero betrays a separator inside one number, as in 1,000 or 2,05.
  [[gnu::noinline]] void refuse_if_split(const TextRow& row, std::string_view left,
                                         std::string_view right) const {
    const char separator = layout_.separator;
    if (layout_.has_header || (separator != ',' && separator != ' ')) return;
    const std::string_view both(left.begin(), right.end());
    if (is_grouped_number(both, separator) ||
        (layout_.columns == 2 && !has_leading_zero(left) && is_number_cell(both, ','))) {
      rows_.refuse(row, fmt::format("'{}' may be two numbers, or one with a thousands separator or "
                                    "a decimal comma; write plain numbers with decimal points, or "
                                    "name the columns in a header",
                                    shortened(both, 40)));
    }
  }

  [[noreturn, gnu::noinline]] void refuse_cell(const TextRow& row, std::uint64_t column,
                                               std::string_view cell, Dtype dtype) const {
    if (row.index == 0 && column == 0 && cell.empty()) {
      rows_.refuse(row,
                   "column 1: the cell is empty; if this is a header over row labels, save with "
                   "index=False and header=False in pandas, else write a number or nan");
    }
    rows_.refuse(row, fmt::format("column {}: {}", layout_.empty_before + column + 1,
                                  cell_problem(cell, layout_.decimal_mark, dtype)));
  }

  [[noreturn, gnu::noinline]] void refuse_ragged(const TextRow& row) const {
    const std::size_t found = split_cells(row.text, layout_.separator).size();
    const std::uint64_t width = layout_.empty_before + layout_.columns + layout_.empty_after;
    if (found == width) {
      rows_.refuse(row, fmt::format("this row fills a column that is empty from line {} on",
                                    layout_.first_row.line));
    }
    rows_.refuse(row, fmt::format("this row has {}, but line {} has {}", counted(found, "column"),
                                  layout_.first_row.line, width));
  }

  TextRows rows_;
  TableLayout layout_;
  std::uint64_t row_count_;
  SourceCache sources_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_table_file(TextRows rows) {
  return std::make_unique<TableFile>(std::move(rows));
}

}  // namespace gridrun
