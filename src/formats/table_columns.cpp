#include "formats/table_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "formats/table_cell.hpp"
#include "formats/table_heading.hpp"

namespace gridrun {
namespace {

using Cells = std::vector<std::string_view>;

bool is_filled(std::string_view cell) { return !cell.empty(); }

bool is_row_number(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("0123456789") == std::string_view::npos;
}

Cells first_cells(RowSample rows, char separator) {
  Cells cells;
  for (const TextRow& row : rows) cells.push_back(CellReader(row.text, separator).next());
  return cells;
}

// The last one of the commonest width: no title, and no broken row.
const TextRow& usual_row(RowSample top, char separator) {
  std::vector<std::size_t> widths;
  for (const TextRow& row : top) widths.push_back(split_cells(row.text, separator).size());
  const auto commonness = [&](std::size_t width) { return std::ranges::count(widths, width); };
  const auto usual = std::ranges::max_element(widths.rbegin(), widths.rend(), {}, commonness);
  return top[widths.rend() - usual - 1];
}

// R and pandas give row labels an empty name or none. Labels are text or row numbers, and R quotes
// them.
bool has_row_labels(RowSample top, std::size_t width, char separator) {
  if (top.size() < 2 || width < 2) return false;
  const Cells names = split_cells(top[0].text, separator);
  const bool empty_name = names.size() == width && names[0].empty();
  if (!empty_name && names.size() + 1 != width) return false;
  const auto named = std::span(names).last(width - 1);
  if (!std::ranges::all_of(named, is_filled)) return false;
  const Cells labels = first_cells(top.subspan(1), separator);
  if (std::ranges::any_of(named, is_value_cell)) {
    return empty_name && count_from(0, named) && count_from(0, labels);
  }
  const auto has_quoted_label = [&](const TextRow& row) {
    return row.text.starts_with('"') && !row.text.ends_with('"') && row.text.back() != separator;
  };
  const bool quoted =
      top[0].text.starts_with('"') && std::ranges::all_of(top.subspan(1), has_quoted_label);
  const bool text = std::ranges::all_of(labels, is_filled) &&
                    std::ranges::none_of(labels, is_value_cell) &&
                    (empty_name || std::ranges::all_of(labels, is_name_cell));
  return quoted || text || (empty_name && std::ranges::all_of(labels, is_row_number));
}

// The first row that has the name, if any has.
std::size_t find_header(RowSample top, std::string_view name, char separator) {
  for (std::size_t at = 0; at < top.size(); ++at) {
    if (std::ranges::count(split_cells(top[at].text, separator), name) > 0) return at;
  }
  return 0;
}

std::size_t place_of(const TextRows& rows, const TextRow& header, const Cells& names,
                     const std::string& name) {
  const auto found = std::ranges::count(names, name);
  if (found == 1) return std::ranges::find(names, name) - names.begin();
  const auto known = std::span(names).first(std::min<std::size_t>(names.size(), 40));
  rows.refuse(header,
              fmt::format("{} named '{}'{}", found == 0 ? "no column is" : "two columns are",
                          printable(shortened(name, 40)),
                          found == 0 ? printable(shortened(spelling_hint(name, known), 400))
                                     : "; give their numbers in 'columns'"));
}

}  // namespace

bool count_from(std::uint64_t first, std::span<const std::string_view> cells) {
  return std::ranges::all_of(
      cells, [&](std::string_view cell) { return cell == std::to_string(first++); });
}

std::size_t choose_columns(const TextRows& rows, RowSample top, const TableOptions& options,
                           TableLayout& layout) {
  const char separator = layout.separator;
  const TextRow& usual = usual_row(top, separator);
  const std::size_t width = split_cells(usual.text, separator).size();
  const bool labels = options.header != false && has_row_labels(top, width, separator);
  const auto named = std::ranges::find(options.columns, 1, &TableOptions::Column::index);
  const bool by_name = named != options.columns.end();
  const std::size_t header =
      by_name && !options.header ? find_header(top, std::get<std::string>(*named), separator) : 0;
  Cells names = split_cells(top[header].text, separator);
  if (labels && names.size() < width) names.insert(names.begin(), "");
  // Between spaces, a name of two words shifts the others.
  if (names.size() != width && (by_name || (options.header == true && separator != ' '))) {
    rows.refuse(top[header],
                fmt::format("the header names {}, but line {} has {}; give 'separator' or "
                            "'decimal', or 'skip' it and give 'columns' by number",
                            counted(names.size(), "column"), usual.line, width));
  }
  if (labels || !options.columns.empty()) layout.places.assign(width, TableLayout::left_out);
  for (const TableOptions::Column& column : options.columns) {
    const std::string* const name = std::get_if<std::string>(&column);
    const std::uint64_t at =
        name ? place_of(rows, top[header], names, *name) : std::get<std::uint64_t>(column);
    if (at >= width || layout.places[at] >= 0) {
      rows.refuse(usual, at >= width ? fmt::format("'columns' asks for column {}, but this "
                                                   "row's are 0 to {}",
                                                   at, width - 1)
                                     : fmt::format("'columns' asks for column {} twice", at));
    }
    layout.places[at] = static_cast<std::int64_t>(layout.columns++);
  }
  if (labels && options.columns.empty()) {
    std::iota(layout.places.begin() + 1, layout.places.end(), 0);
    layout.columns = width - 1;
    layout.notes.emplace_back("skipped the row labels in column 1");
  }
  return labels || by_name || options.header == true ? header + 1 : 0;
}

void keep_filled_columns(RowSample heading, RowSample numbers, TableLayout& layout) {
  const std::size_t width = split_cells(numbers.front().text, layout.separator).size();
  std::size_t first = width - 1;
  std::size_t end = 1;
  const auto widen_for = [&](const Cells& cells) {
    for (std::size_t at = 0; at < cells.size(); ++at) {
      if (cells[at].empty()) continue;
      first = std::min(first, at);
      end = std::max(end, at + 1);
    }
  };
  for (const TextRow& row : numbers) {
    widen_for(split_cells(row.text, layout.separator));
    if (first == 0 && end >= width) break;
  }
  if (!heading.empty()) {
    const Cells names = split_cells(heading.back().text, layout.separator);
    if (names.size() == width && std::ranges::count_if(names, is_filled) > 1) widen_for(names);
  }
  layout.columns = std::clamp(end, first + 1, width) - first;
  layout.places.assign(width, TableLayout::empty_edge);
  std::ranges::generate(std::span(layout.places).subspan(first, layout.columns),
                        [place = 0]() mutable { return place++; });
  if (layout.columns < width) {
    layout.notes.push_back("skipped " + counted(width - layout.columns, "empty column"));
  }
}

void check_no_unnamed_labels(const TextRows& rows, RowSample top, const TableLayout& layout) {
  const Cells names = layout.kept_cells(top[0]);
  const auto filled = std::ranges::count_if(names, is_filled);
  const bool starts_late =
      layout.separator == ' ' ? top[0].text.starts_with(' ') : names[0].empty();
  const bool counts =
      filled > 1 && top.size() > 2 && count_from(1, first_cells(top.subspan(1), layout.separator));
  if (filled > 0 && std::cmp_equal(filled + 1, layout.columns) && (starts_late || counts) &&
      std::ranges::none_of(names, is_value_cell)) {
    rows.refuse(top[0],
                "the header leaves the first column unnamed, so it may hold row labels; list the "
                "wanted ones in 'columns', or if this line is a title, pass it with 'skip'");
  }
}

}  // namespace gridrun
