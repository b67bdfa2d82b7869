#include "formats/table_heading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/table_cell.hpp"

namespace gridrun {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
// Of any script: each byte beyond ASCII counts.
bool is_letter(char c) { return (c & 0x80) != 0 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

bool looks_numeric(std::string_view cell) {
  // A sign or a digit, as Chinese and Japanese keyboards type them.
  const bool full_width = cell >= "\uff0b" && cell < "\uff1a";
  return is_number_cell(cell, '.') || is_number_cell(cell, ',') || full_width;
}

// What programs write for a missing value. "error", "err" and "Na" are more often names.
bool is_missing_mark(std::string_view cell) {
  constexpr auto marks =
      std::to_array<std::string_view>({"na", "n/a", "n.a.", "<na>", "nat", "null", "\\n", "none",
                                       "nil", "missing", "undefined", "-", "--", ".", "?"});
  return (std::ranges::count(marks, to_lower(cell)) > 0 && cell != "Na") || cell == "ERR" ||
         cell == "ERROR" || cell.starts_with("Err:") || is_spreadsheet_error(cell);
}

std::vector<std::string_view> filled_cells(const TextRow& row, const TableLayout& layout) {
  std::vector<std::string_view> cells = layout.kept_cells(row);
  std::erase(cells, std::string_view());
  return cells;
}

// The last row has no number in it, and some name, or several like 50Hz if no header is above it.
// Other rows may mention a date, a run's number, or the numbers of channels.
bool may_be_data(RowSample heading, std::size_t at, const TableLayout& layout) {
  const TextRow& row = heading[at];
  const bool is_last = at + 1 == heading.size();
  const std::vector<std::string_view> cells = filled_cells(row, layout);
  const auto values = std::ranges::count_if(cells, looks_numeric);
  const auto missing = std::ranges::count_if(cells, is_missing_mark);
  const bool has_name = std::ranges::any_of(cells, is_name_cell);
  const bool mostly_values = 2 * values > std::ssize(cells);
  if (cells.size() != layout.columns) {
    return mostly_values ||
           (is_last && !has_name && std::ranges::count_if(row.text, is_letter) < 2);
  }
  if (!is_last) {
    const bool is_rule = at == 0 && cells.size() == 1;
    return (missing == std::ssize(cells) && !is_rule) || (mostly_values && !is_name_cell(cells[0]));
  }
  const bool below_header = at > 0 && filled_cells(heading[at - 1], layout).size() == cells.size();
  return values > 0 || (!has_name && (below_header || std::ssize(cells) - missing < 2));
}

// As in "#YOK;3". No spreadsheet has a space in its errors, and few have a small letter.
bool may_be_row(const TextRow& comment, const TableLayout& layout) {
  const auto is_error = [&](std::string_view cell) {
    const std::string_view capitals = layout.places.size() == 1 ? cell : cell.substr(0, 2);
    return cell.size() > 1 && cell[0] == '#' && (cell[1] == '#' || is_letter(cell[1])) &&
           cell.find(' ') == std::string_view::npos &&
           std::ranges::none_of(capitals, [](char c) { return c >= 'a' && c <= 'z'; });
  };
  const std::vector<std::string_view> cells = split_cells(comment.text, layout.separator);
  return layout.separator != ' ' && cells.size() == layout.places.size() && is_error(cells[0]) &&
         std::ranges::all_of(layout.kept_cells(comment), [&](std::string_view cell) {
           return cell.empty() || is_error(cell) || is_value_cell(cell);
         });
}

}  // namespace

bool is_name_cell(std::string_view cell) {
  if (is_value_cell(cell) || looks_numeric(cell) || is_missing_mark(cell)) return false;
  // x1 and PM2.5 are names; 5kg, $5 and O.5 are values.
  const std::string_view before(cell.begin(), std::ranges::find_if(cell, is_digit));
  if (before.size() == cell.size() || before.size() > 3 || before.ends_with(' ')) return true;
  const auto letters = std::ranges::count_if(before, is_letter);
  const bool has_mark = cell.find_first_of(".,") != std::string_view::npos;
  return letters > (has_mark ? 1 : 0) && before != "\u20ac" && before != "\u00a3";
}

void throw_text_row(const TextRows& rows, const TextRow& row, const TableLayout& layout,
                    std::string_view remedy) {
  const std::vector<std::string_view> cells = split_cells(row.text, layout.separator);
  for (std::size_t at = 0; at < cells.size(); ++at) {
    const bool left_out = at < layout.places.size() && layout.places[at] == TableLayout::left_out;
    if (left_out || cells[at].empty() || is_value_cell(cells[at])) continue;
    rows.refuse(row, fmt::format("column {}: {}; {}", at + 1,
                                 cell_problem(cells[at], layout.decimal_mark, Dtype::f64), remedy));
  }
  rows.refuse(row, fmt::format("it is not laid out like the rows below; {}", remedy));
}

bool read_table_heading(const TextRows& rows, RowSample heading, std::size_t stated,
                        TableLayout& layout) {
  if (heading.empty()) return false;
  for (std::size_t at = stated; at < heading.size(); ++at) {
    const TextRow& row = heading[at];
    const bool repeats = at > 1 && layout.columns > 1 && row.text == heading[at - 1].text;
    if (repeats || may_be_data(heading, at, layout) ||
        std::ranges::any_of(layout.kept_cells(row), has_unclosed_quote)) {
      throw_text_row(rows, row, layout,
                     fmt::format("if this line is no data, pass it with 'skip: {}'{}", row.line,
                                 at == 0 ? " or 'header: true'" : ""));
    }
  }
  const TextRow& last = heading.back();
  const std::size_t names = filled_cells(last, layout).size();
  const bool spaced = layout.separator == ' ';  // then names may hold spaces, and titles too
  const bool has_header =
      stated == heading.size() || names == layout.columns || (spaced && names > layout.columns);
  if (!has_header && !spaced && names > 1 && layout.places[0] != TableLayout::left_out) {
    rows.refuse(last, fmt::format("the header names {} columns, but line {} has {}; give 'columns' "
                                  "or 'separator', or pass this line with 'skip: {}'",
                                  names, layout.first_row.line, layout.columns, last.line));
  }
  const RowSample title = heading.first(heading.size() - (has_header ? 1 : 0));
  if (!title.empty()) {
    layout.notes.push_back("skipped the title on " + lines_text(title[0].line, title.back().line));
  }
  if (has_header) layout.notes.push_back(fmt::format("skipped the header on line {}", last.line));
  return has_header;
}

void check_no_false_comments(const TextRows& rows, const TableOptions& options,
                             const TableLayout& layout) {
  const std::vector<TextRow> comments = rows.comments();
  const TextRow top = rows.at(0);
  for (std::size_t at = 0; at < comments.size(); ++at) {
    const TextRow& comment = comments[at];
    if (comment.text.starts_with("%%MatrixMarket")) {
      rows.refuse(comment, "it is a Matrix Market file, not a table; save it as a dense .npy");
    }
    // A rule of #s is a part of the comment beside it, and the first lines may name the columns.
    const auto in_same_block = [&](std::size_t other) {
      return other < comments.size() && comments[other].index == comment.index &&
             !may_be_row(comments[other], layout);
    };
    const bool may_be_name = comment.index < layout.first_row.index ||
                             (comment.index == 0 && !comment.text.starts_with("##"));
    if (may_be_row(comment, layout) && !may_be_name && !in_same_block(at - 1) &&
        !in_same_block(at + 1)) {
      throw_text_row(rows, comment, layout, "if this line is a comment, put a space after its #");
    }
    const bool just_above = comment.index == 0 && comment.line + 1 == top.line;
    if (options.header == true && just_above &&
        std::ranges::all_of(layout.kept_cells(top), is_value_cell)) {
      rows.refuse(comment, fmt::format("if this comment is the header, leave 'header' out; if the "
                                       "numbers below it are, add 'skip: {}'",
                                       comment.line));
    }
  }
}

}  // namespace gridrun
