#include "formats/table_layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/table_cell.hpp"
#include "formats/table_columns.hpp"
#include "formats/table_heading.hpp"

namespace gridrun {
namespace {

constexpr std::size_t most_heading_rows = 100;
constexpr std::size_t sample_bytes = 128 << 10;

// A name that was wrapped inside its quotes is joined again.
std::vector<TextRow> sample_rows(const TextRows& rows) {
  std::vector<TextRow> sample;
  std::size_t bytes = 0;
  rows.scan(0, [&](TextRow row) {
    if (!sample.empty() && row.text.data() < sample.back().text.end()) return true;
    if (sample.size() < most_heading_rows) row.text = rows.with_wrapped_cells(row);
    sample.push_back(row);
    bytes += row.text.size();
    return bytes < sample_bytes || sample.size() < 4;
  });
  return sample;
}

// From the first row that has more than one cell. For a single column it is a tab, so that an
// empty cell beside a number shows.
char separator_of(RowSample sample, const TableOptions& options) {
  if (options.separator) return *options.separator;
  for (const TextRow& row : sample) {
    std::string bare;
    bool quoted = false;
    for (const char c : trim(row.text.substr(0, sample_bytes))) {
      quoted = quoted != (c == '"');
      bare += quoted ? '"' : c;
    }
    const auto has = [&](std::string_view text) { return bare.find(text) != std::string::npos; };
    if (options.decimal == ',' && !has("\"")) std::erase(bare, ',');
    if (!has(";") && (has(",\t") || has("\t,"))) return ',';
    for (const char separator : {';', '\t', ',', ' '}) {
      if (has({&separator, 1})) return separator;
    }
  }
  return '\t';
}

// Empty cells do not count against it: they get their own message later.
bool are_values(std::span<const std::string_view> cells) {
  return std::ranges::all_of(
      cells, [](std::string_view cell) { return cell.empty() || is_value_cell(cell); });
}

// The first number that can be read in only one way decides: 1.5 does, 1.500 does not.
char decimal_mark_of(RowSample numbers, const TableLayout& layout) {
  for (const TextRow& row : numbers) {
    for (const std::string_view cell : layout.kept_cells(row)) {
      for (const char mark : {'.', ','}) {
        if (cell.find(mark) != std::string_view::npos && is_number_cell(cell, mark) &&
            !is_grouped_number(cell, mark)) {
          return mark;
        }
      }
    }
  }
  return layout.separator == ';' ? ',' : '.';
}

// Under one name, or in a file that is named for tabs, "1,5" and "1,250" may each be one number.
void check_no_split_column(const TextRows& rows, RowSample heading, RowSample numbers,
                           const TableLayout& layout) {
  const char separator = layout.separator;
  const auto may_be_one_number = [&](const TextRow& row) {
    const std::string_view text = trim(row.text);
    return is_grouped_number(text, separator) || (separator == ',' && is_number_cell(text, ','));
  };
  const bool one_is_likely = heading.empty()
                                 ? equal_ignoring_case(rows.path().extension().native(), ".tsv")
                                 : split_cells(heading.back().text, separator).size() == 1;
  if (layout.columns > 1 && one_is_likely && std::ranges::all_of(numbers, may_be_one_number)) {
    throw_split_number(rows, numbers.front(), trim(numbers.front().text), separator);
  }
}

// Where the numbers start, in `top`. Without one such row, the first that has any is refused.
std::size_t find_numbers(const TextRows& rows, RowSample top, const TableLayout& layout) {
  for (std::size_t at = 0; at < top.size(); ++at) {
    if (are_values(layout.kept_cells(top[at]))) return at;
  }
  const auto mixed = std::ranges::find_if(top, [&](const TextRow& row) {
    return !std::ranges::all_of(layout.kept_cells(row), is_name_cell);
  });
  throw_text_row(rows, mixed == top.end() ? top.front() : *mixed, layout,
                 "to read only some columns, list them in 'columns'; to split rows otherwise, "
                 "give 'separator'");
}

}  // namespace

std::vector<std::string_view> TableLayout::kept_cells(const TextRow& row) const {
  std::vector<std::string_view> cells = split_cells(row.text, separator);
  if (cells.size() != places.size()) return cells;
  std::vector<std::string_view> kept(columns);
  for (std::size_t at = 0; at < cells.size(); ++at) {
    if (places[at] >= 0) kept[places[at]] = cells[at];
  }
  return kept;
}

void throw_split_number(const TextRows& rows, const TextRow& row, std::string_view text,
                        char separator) {
  rows.refuse(row, fmt::format("'{}' may be one number or several; give {}, or save the numbers "
                               "without a thousands separator",
                               shortened(text, 40),
                               separator == ',' ? "'separator: comma' or 'decimal: comma'"
                                                : "'separator: space'"));
}

TableLayout find_table_layout(const TextRows& rows, const TableOptions& options) {
  TableLayout layout;
  if (rows.count() == 0) return layout;
  const std::vector<TextRow> rows_sampled = sample_rows(rows);
  const RowSample sample = rows_sampled;
  const RowSample top = sample.first(std::min(sample.size(), most_heading_rows + 1));
  // A title shows the separator least well, and a row of nothing but numbers best.
  const auto plain = std::ranges::find_if(top, [&](const TextRow& row) {
    return are_values(split_cells(row.text, separator_of({&row, 1}, options)));
  });
  const std::vector<TextRow> upwards(top.rbegin(), top.rend());
  layout.separator = separator_of(
      plain == top.end() ? RowSample(upwards) : sample.subspan(plain - top.begin()), options);

  const std::size_t stated = choose_columns(rows, top, options, layout);
  if (stated == top.size()) rows.refuse(top.back(), "no numbers follow this header");
  const std::size_t first =
      stated + (options.header ? 0 : find_numbers(rows, top.subspan(stated), layout));
  const RowSample heading = sample.first(first);
  const RowSample numbers = sample.subspan(first);
  layout.first_row = numbers.front();
  if (layout.places.empty()) keep_filled_columns(heading, numbers, layout);
  layout.decimal_mark = options.decimal.value_or(decimal_mark_of(numbers, layout));

  if (first == 1 && stated == 0 && options.columns.empty())
    check_no_unnamed_labels(rows, top, layout);
  const bool has_header = read_table_heading(rows, heading, stated, layout);
  layout.may_split_numbers = !has_header && !options.separator && options.columns.empty() &&
                             (layout.separator == ',' || layout.separator == ' ');
  if (layout.may_split_numbers) check_no_split_column(rows, heading, numbers, layout);
  check_no_false_comments(rows, options, layout);

  const auto has_comma = [](const TextRow& row) { return row.text.find(',') < row.text.size(); };
  if (!options.decimal && layout.decimal_mark == ',' && std::ranges::any_of(numbers, has_comma)) {
    layout.notes.emplace_back("read commas as decimal marks");
  }
  if (!options.header && first == 0 && numbers.size() > 1 &&
      count_from(0, split_cells(numbers.front().text, layout.separator))) {
    layout.notes.push_back(fmt::format(
        "read line {} as numbers, though pandas writes such a header; 'header' says which it is",
        layout.first_row.line));
  }
  return layout;
}

}  // namespace gridrun
