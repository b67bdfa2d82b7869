#include "report/table.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {
namespace {

// One very long name would otherwise pad every row.
constexpr std::size_t widest_column = 72;

std::size_t characters_in(std::string_view text) {
  return std::ranges::count_if(
      text, [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; });
}

}  // namespace

Table::Table(std::vector<std::string> headings)
    : filled_(headings.size()), widths_(headings.size()) {
  for (std::string& heading : headings) {
    right_aligned_.push_back(heading.starts_with('>'));
    if (right_aligned_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
  cells.resize(widths_.size());
  for (std::size_t column = 0; column < cells.size(); ++column) {
    cells[column] = printable(cells[column]);
    widths_[column] =
        std::max(widths_[column], std::min(characters_in(cells[column]), widest_column));
    if (!rows_.empty() && !cells[column].empty()) filled_[column] = true;
  }
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (!filled_[column]) continue;
      const std::size_t padding =
          widths_[column] - std::min(widths_[column], characters_in(row[column]));
      if (right_aligned_[column]) text.append(padding, ' ');
      text.append(row[column]).append(right_aligned_[column] ? 2 : padding + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace gridrun
