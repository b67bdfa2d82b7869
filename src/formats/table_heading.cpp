#include "formats/table_heading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/table_cell.hpp"

namespace gridrun {
namespace {

bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::vector<std::string_view> filled_cells(const TextRow& row, char separator) {
  std::vector<std::string_view> cells = split_cells(row.text, separator);
  std::erase(cells, std::string_view());
  return cells;
}

// A row above a header, or of another width than the table, may mention a date or a run's number.
bool may_be_data(const TextRow& row, const TableLayout& layout, bool above_header) {
  const std::vector<std::string_view> cells = filled_cells(row, layout.separator);
  const auto numbers = std::ranges::count_if(
      cells, [&](std::string_view cell) { return is_number_cell(cell, layout.decimal_mark); });
  if (2 * numbers > std::ssize(cells)) return true;
  if (above_header) return false;
  const bool hardly_words = std::ranges::count_if(row.text, is_ascii_letter) <= 1;
  return (cells.size() == layout.columns || hardly_words) &&
         std::ranges::any_of(cells, resembles_value);
}

[[noreturn]] void refuse_as_data(const TextRows& rows, const TextRow& row,
                                 const TableLayout& layout) {
  const std::vector<std::string_view> cells = split_cells(row.text, layout.separator);
  const auto bad = std::ranges::find_if(cells, [&](std::string_view cell) {
    return !cell.empty() && !is_number_cell(cell, layout.decimal_mark);
  });
  const std::string problem =
      bad == cells.end() ? "it is not laid out like the rows below"
                         : fmt::format("column {}: {}", bad - cells.begin() + 1,
                                       cell_problem(*bad, layout.decimal_mark, Dtype::f64));
  rows.refuse(row, problem + "; if this line is a title or a header, start it with '#'");
}

bool names_the_columns(const TextRow& row, const TableLayout& layout) {
  const std::vector<std::string_view> names = filled_cells(row, layout.separator);
  if (layout.separator == ' ' && names.size() > layout.columns) {  // names may hold spaces
    return std::ranges::none_of(names, resembles_value);
  }
  return names.size() == layout.columns && !may_be_data(row, layout, false);
}

// A title just above the numbers is one cell. More is a header that disagrees with them.
void require_title(const TextRows& rows, const TextRow& row, const TableLayout& layout) {
  const bool spaced = layout.separator == ' ';
  const std::size_t names = filled_cells(row, layout.separator).size();
  const std::vector<std::string_view> cells = split_cells(row.text, layout.separator);
  const bool starts_late =
      spaced ? row.text.starts_with(' ')
             : cells.size() > layout.empty_before && cells[layout.empty_before].empty();
  if (names + 1 == layout.columns && starts_late) {
    rows.refuse(row,
                "the header leaves the first column unnamed, so it may hold row labels; save the "
                "table without them (index=False in pandas), or name the column; if this line is a "
                "title, start it with '#'");
  }
  if (names > 1 && !spaced) {
    rows.refuse(row, fmt::format("the header names {} columns, but line {} has {}; if this line is "
                                 "a title, start it with '#'",
                                 names, layout.first_row.line, layout.columns));
  }
}

}  // namespace

bool resembles_value(std::string_view cell) {
  constexpr std::array<std::string_view, 9> missing = {"na", "n/a", "null", "none", "-",
                                                       "--", "?",   "true", "false"};
  if (is_number_cell(cell, '.') || cell.starts_with("#N") ||
      (cell.starts_with('#') && cell.ends_with('!')) ||
      std::ranges::count(missing, to_lower(cell)) > 0) {
    return true;
  }
  const std::size_t digit = cell.find_first_of("0123456789");
  if (digit == std::string_view::npos) return false;
  const std::string_view before = cell.substr(0, digit);
  const auto letters = std::ranges::count_if(before, is_ascii_letter);
  // x1 and a name in another script are names; $5 and O.5 are values.
  if (letters == 0) return before.size() <= 3 && !before.ends_with(' ');
  return letters == 1 && before.size() <= 3 && cell.find_first_of(".,") != std::string_view::npos;
}

void read_table_heading(const TextRows& rows, std::span<const TextRow> heading,
                        TableLayout& layout) {
  if (heading.empty()) return;
  const TextRow& last = heading.back();
  layout.has_header = names_the_columns(last, layout);
  for (const TextRow& row : heading) {
    if (std::ranges::any_of(split_cells(row.text, layout.separator), has_unclosed_quote)) {
      rows.refuse(row, "a quote is not closed");
    }
    if (may_be_data(row, layout, layout.has_header)) refuse_as_data(rows, row, layout);
  }
  if (!layout.has_header) require_title(rows, last, layout);
  const std::span<const TextRow> title =
      heading.first(heading.size() - (layout.has_header ? 1 : 0));
  if (title.size() == 1) {
    layout.notes.push_back(fmt::format("skipped the title on line {}", title.front().line));
  } else if (!title.empty()) {
    layout.notes.push_back(
        fmt::format("skipped the title on lines {} to {}", title.front().line, title.back().line));
  }
  if (layout.has_header) {
    layout.notes.push_back(fmt::format("skipped the header on line {}", last.line));
  }
}

}  // namespace gridrun
