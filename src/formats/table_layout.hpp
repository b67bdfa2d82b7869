// How a table is written. That is judged from its first rows, and all rows are held to it.
#pragma once

#include "formats/array_file.hpp"
#include "formats/text_rows.hpp"

namespace gridrun {

struct TableLayout {
  // Places that are no column of the array. An edge is empty after a separator that ends each line.
  static constexpr std::int64_t left_out = -1;
  static constexpr std::int64_t empty_edge = -2;

  char separator = ',';
  char decimal_mark = '.';
  TextRow first_row;                 // of numbers
  std::vector<std::int64_t> places;  // the array's column for each cell of a row
  std::uint64_t columns = 0;         // of the array
  std::vector<std::string> notes;
};

// Throws BadInput, naming the option that settles it, where a choice would be a guess.
TableLayout find_table_layout(const TextRows& rows, const TableOptions& options);

}  // namespace gridrun
