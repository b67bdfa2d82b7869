#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/text_rows.hpp"

namespace gridrun {

// How a table is written. It is judged from the first rows, and all rows are held to it.
struct TableLayout {
  char separator = ',';
  char decimal_mark = '.';
  TextRow first_row;  // of numbers
  std::uint64_t columns = 0;
  // Columns that are empty in every row, as after a separator at the end of each line.
  std::uint64_t empty_before = 0;
  std::uint64_t empty_after = 0;
  bool has_header = false;
  std::vector<std::string> notes;
};

// Throws BadInput where a choice would be a guess.
TableLayout find_table_layout(const TextRows& rows);

}  // namespace gridrun
