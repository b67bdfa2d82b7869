#include "formats/table_layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/table_cell.hpp"
#include "formats/table_heading.hpp"

namespace gridrun {
namespace {

using RowSample = std::span<const TextRow>;

constexpr std::size_t most_heading_rows = 100;
constexpr std::size_t sample_bytes = 128 << 10;

std::vector<TextRow> sample_rows(const TextRows& rows) {
  std::vector<TextRow> sample;
  std::size_t bytes = 0;
  rows.scan(0, [&](const TextRow& row) {
    sample.push_back(row);
    bytes += row.text.size();
    return bytes < sample_bytes || sample.size() < 4;
  });
  return sample;
}

// Nothing for a row of one cell.
std::optional<char> separator_of(std::string_view row) {
  std::string bare;
  bool quoted = false;
  for (const char c : trim(row.substr(0, sample_bytes))) {
    quoted = quoted != (c == '"');
    bare += quoted ? '"' : c;
  }
  const auto has = [&](std::string_view text) { return bare.find(text) != std::string::npos; };
  if (has(";")) return ';';
  if (has(",\t") || has("\t,")) return ',';
  for (const char separator : {'\t', ',', ' '}) {
    if (has({&separator, 1})) return separator;
  }
  return std::nullopt;
}

// For a single column it is a tab, so that an empty cell beside a number shows.
char separator_of(RowSample sample) {
  for (const TextRow& row : sample) {
    if (const std::optional<char> separator = separator_of(row.text)) return *separator;
  }
  return '\t';
}

// Empty cells do not count against it: they get their own message later.
bool holds_only_numbers(const TextRow& row) {
  for (CellReader cells(row.text, separator_of({&row, 1})); !cells.at_end();) {
    const std::string_view cell = cells.next();
    if (!cell.empty() && !is_number_cell(cell, '.') && !is_number_cell(cell, ',')) return false;
  }
  return true;
}

[[noreturn]] void refuse_numberless_table(const TextRows& rows, RowSample sample) {
  // The last row is the least likely to be a title, so it shows the separator best.
  const char separator = separator_of(sample.last(1));
  for (const TextRow& row : sample) {
    const std::vector<std::string_view> cells = split_cells(row.text, separator);
    if (std::ranges::none_of(cells, resembles_value)) continue;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (is_number_cell(cells[column], '.') || is_number_cell(cells[column], ',')) continue;
      rows.refuse(row, fmt::format("column {}: {}", column + 1,
                                   cell_problem(cells[column], '.', Dtype::f64)));
    }
  }
  rows.refuse(sample.front(), fmt::format("expected a row of numbers, but found '{}'",
                                          printable(shortened(sample.front().text, 40))));
}

// The first number that can be read in only one way decides: 1.5 does, 1.500 does not.
char decimal_mark_of(RowSample sample, char separator) {
  for (const TextRow& row : sample) {
    for (CellReader cells(row.text, separator); !cells.at_end();) {
      const std::string_view cell = cells.next();
      for (const char mark : {'.', ','}) {
        if (cell.find(mark) != std::string_view::npos && is_number_cell(cell, mark) &&
            !is_grouped_number(cell, mark)) {
          return mark;
        }
      }
    }
  }
  return separator == ';' ? ',' : '.';
}

// Counts the columns. One that is empty all the way down the left or right edge is left out,
// unless the header names it.
void measure_columns(RowSample numbers, const TextRow* above, TableLayout& layout) {
  const auto is_filled = [](std::string_view cell) { return !cell.empty(); };
  const std::size_t width = split_cells(numbers.front().text, layout.separator).size();
  std::size_t first = width - 1;
  std::size_t end = 1;
  const auto widen_for = [&](const std::vector<std::string_view>& cells) {
    first = std::min<std::size_t>(first, std::ranges::find_if(cells, is_filled) - cells.begin());
    for (std::size_t column = end; column < cells.size(); ++column) {
      if (is_filled(cells[column])) end = column + 1;
    }
  };
  for (const TextRow& row : numbers) {
    widen_for(split_cells(row.text, layout.separator));
    if (first == 0 && end >= width) break;
  }
  if (above) {
    const std::vector<std::string_view> names = split_cells(above->text, layout.separator);
    if (names.size() == width && std::ranges::count_if(names, is_filled) > 1) widen_for(names);
  }
  end = std::clamp(end, first + 1, width);
  layout.empty_before = first;
  layout.columns = end - first;
  layout.empty_after = width - end;
  if (layout.columns < width) {
    layout.notes.push_back("skipped " + counted(width - layout.columns, "empty column"));
  }
}

// Under one name, "1,5" and "1,250" may each be one number, cut in two by the separator.
void refuse_split_column(const TextRows& rows, const TextRow& above, RowSample numbers,
                         const TableLayout& layout) {
  const char separator = layout.separator;
  const auto may_be_one_number = [&](const TextRow& row) {
    const std::string_view text = trim(row.text);
    return is_grouped_number(text, separator) || (separator == ',' && is_number_cell(text, ','));
  };
  if (layout.columns > 1 && (separator == ',' || separator == ' ') &&
      split_cells(above.text, separator).size() == 1 &&
      std::ranges::all_of(numbers, may_be_one_number)) {
    rows.refuse(
        layout.first_row,
        fmt::format("'{}' may be one number or {}, since line {} names one column; write "
                    "plain numbers with decimal points, or name every column",
                    shortened(trim(layout.first_row.text), 40), layout.columns, above.line));
  }
}

// pandas names columns 0, 1, 2. A lone 0 is too common to remark on, unless it alone has no point.
bool may_be_numbered_header(RowSample numbers, char separator) {
  std::uint64_t column = 0;
  for (CellReader cells(numbers.front().text, separator); !cells.at_end(); ++column) {
    if (cells.next() != std::to_string(column)) return false;
  }
  const auto has_point = [](const TextRow& row) { return row.text.find('.') < row.text.size(); };
  return numbers.size() > 1 && (column > 1 || std::ranges::all_of(numbers.subspan(1), has_point));
}

}  // namespace

TableLayout find_table_layout(const TextRows& rows) {
  TableLayout layout;
  if (rows.count() == 0) return layout;
  const std::vector<TextRow> sample = sample_rows(rows);
  const RowSample top = RowSample(sample).first(std::min(sample.size(), most_heading_rows + 1));
  const auto first = std::ranges::find_if(top, holds_only_numbers);
  if (first == top.end()) refuse_numberless_table(rows, top);
  const RowSample heading = top.first(first->index);
  const RowSample numbers = RowSample(sample).subspan(first->index);

  layout.first_row = *first;
  layout.separator = separator_of(numbers);
  layout.decimal_mark = decimal_mark_of(numbers, layout.separator);
  measure_columns(numbers, heading.empty() ? nullptr : &heading.back(), layout);
  read_table_heading(rows, heading, layout);
  if (!heading.empty()) refuse_split_column(rows, heading.back(), numbers, layout);

  const auto has_comma = [](const TextRow& row) { return row.text.find(',') < row.text.size(); };
  if (layout.decimal_mark == ',' && std::ranges::any_of(numbers, has_comma)) {
    layout.notes.emplace_back("read commas as decimal marks");
  }
  if (heading.empty() && may_be_numbered_header(numbers, layout.separator)) {
    layout.notes.push_back(fmt::format(
        "read line {} as numbers, though pandas writes such a header unless header=False",
        first->line));
  }
  return layout;
}

}  // namespace gridrun
