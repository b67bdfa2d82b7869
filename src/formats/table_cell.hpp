// The cells of a row, and the numbers in them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "numeric/dtype.hpp"

namespace gridrun {

// Yields cells without their padding and quotes. A space as `separator` stands for any run of
// spaces and tabs. A cell whose quote is not closed keeps it.
class CellReader {
 public:
  CellReader(std::string_view row, char separator);

  [[nodiscard]] bool at_end() const { return at_end_; }
  std::string_view next();

 private:
  std::string_view rest_;
  char separator_;
  bool at_end_ = false;
};

using Cells = std::vector<std::string_view>;
Cells split_cells(std::string_view row, char separator);
Cells filled(Cells cells);  // those that are not empty
bool has_unclosed_quote(std::string_view cell);

// Stores the cell's number, rounded to nearest. False if it holds none, or one that an integer
// dtype cannot hold.
using CellParser = bool (*)(std::string_view cell, char decimal_mark, std::byte* element);
CellParser cell_parser(Dtype dtype);

bool is_number_cell(std::string_view cell, char decimal_mark);
bool is_any_number_cell(std::string_view cell);  // with either mark
bool is_value_cell(std::string_view cell);       // that, or true or false
bool is_grouped_number(std::string_view cell);   // 1,234 or 12 345.6
bool is_missing_mark(std::string_view cell);     // N/A or #DIV/0!
bool is_name_cell(std::string_view cell);  // none of those, nor a number with a typo or a unit

// Why cell_parser(dtype) refuses `cell`.
std::string cell_problem(std::string_view cell, char decimal_mark, Dtype dtype);

}  // namespace gridrun
