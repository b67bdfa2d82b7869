#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/file_formats.hpp"
#include "formats/indexed_file.hpp"
#include "formats/source_cache.hpp"
#include "formats/table_cell.hpp"
#include "formats/table_layout.hpp"

namespace gridrun {
namespace {

class TableFile : public ArrayFile {
 public:
  TableFile(TextRows rows, const TableOptions& options)
      : rows_(std::move(rows)),
        layout_(find_table_layout(rows_, options)),
        row_count_(rows_.count() - layout_.first_row.index) {}

  [[nodiscard]] std::optional<Dtype> dtype() const override { return std::nullopt; }

  [[nodiscard]] Shape shape(Dtype dtype, bool matrix) const override {
    if (row_count_ == 0) throw_shapeless_empty_file(rows_.path());
    parsed(dtype);  // a broken row is the better message than the shape that it leads to
    if (!matrix && is_vector()) return {row_count_ * layout_.columns};
    return {row_count_, layout_.columns};
  }

  [[nodiscard]] SharedSource source(Dtype dtype, const Shape& shape, bool /*cast*/) const override {
    SharedSource elements = parsed(dtype);
    if (!fits(shape)) {
      throw_bad_file(
          rows_.path(),
          fmt::format("it has {} of {}, but the job needs {}", counted(row_count_, "row"),
                      counted(layout_.columns, "number"), format_shape(shape)));
    }
    return elements;
  }

  [[nodiscard]] std::vector<std::string> notes() const override { return layout_.notes; }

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
      rows_.for_each([&](const TextRow& row, unsigned) {
        const std::size_t cells = split_cells(row.text, layout_.separator).size();
        if (row.index >= first && cells < layout_.columns) throw_ragged(row);
      });
    }
    auto elements = std::make_shared<HostArray>(dtype, Shape{row_count_, layout_.columns});
    rows_.for_each([&](const TextRow& row, unsigned) {
      if (row.index < first) return;
      parse_row(row, dtype, parser, &elements->bytes()[(row.index - first) * row_bytes]);
    });
    return elements;
  }

  [[gnu::flatten]] void parse_row(const TextRow& row, Dtype dtype, CellParser parser,
                                  std::byte* into) const {
    const std::size_t element_size = size_of(dtype);
    // Tabs at the end of a line are as invisible as spaces, so their number is free.
    const bool tabs = layout_.separator == '\t';
    CellReader cells(row.text, layout_.separator);
    for (const std::int64_t& place : layout_.places) {
      if (cells.at_end() && (!tabs || place != TableLayout::empty_edge)) throw_ragged(row);
      const std::string_view cell = cells.next();
      if (place == TableLayout::empty_edge && !cell.empty()) throw_ragged(row);
      if (place >= 0 ? !parser(cell, layout_.decimal_mark, into + (place * element_size))
                     : has_unclosed_quote(cell)) {
        throw_bad_cell(row, &place - layout_.places.data(), cell, dtype);
      }
    }
    while (!cells.at_end()) {
      if (!tabs || !cells.next().empty()) throw_ragged(row);
    }
  }

  [[noreturn, gnu::noinline]] void throw_bad_cell(const TextRow& row, std::ptrdiff_t column,
                                                  std::string_view cell, Dtype dtype) const {
    std::string cause = cell_problem(cell, layout_.decimal_mark, dtype);
    if (row.index == 1 && layout_.first_row.index == 0 && is_name_cell(cell)) {  // may be a unit
      cause += fmt::format("; if the lines up to here are a header, give 'skip: {}'", row.line);
    }
    rows_.refuse(row, fmt::format("column {}: {}", column + 1, cause));
  }

  [[noreturn, gnu::noinline]] void throw_ragged(const TextRow& row) const {
    const std::size_t found = split_cells(row.text, layout_.separator).size();
    if (found == layout_.places.size()) {
      rows_.refuse(layout_.first_row,
                   "a cell at the edge is empty, but not in every row; write nan, or if this line "
                   "is a header, give 'header: true' and 'columns'");
    }
    rows_.refuse(row, fmt::format("this row has {}, but line {} has {}", counted(found, "column"),
                                  layout_.first_row.line, layout_.places.size()));
  }

  TextRows rows_;
  TableLayout layout_;
  std::uint64_t row_count_;
  SourceCache sources_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_text_file(const InputFile& file, const FileOptions& options) {
  TextRows rows(file, options.table.skip);
  if (rows.count() == 0 || !is_indexed_row(rows.at(0).text)) {
    return std::make_unique<TableFile>(std::move(rows), options.table);
  }
  if (options.table != TableOptions{.skip = options.table.skip}) {
    rows.refuse(rows.at(0), "of a table's keys, indexed lines take only 'skip'");
  }
  return open_indexed_file(std::move(rows));
}

}  // namespace gridrun
