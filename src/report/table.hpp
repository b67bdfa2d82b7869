// Tables for the terminal.
#pragma once

#include <string>
#include <vector>

namespace gridrun {

// Aligned columns for a terminal. Control characters in cells are spelled out.
class Table {
 public:
  // A heading that starts with '>' has its column aligned right.
  explicit Table(std::vector<std::string> headings);
  void add(std::vector<std::string> cells);
  // Columns that are empty in every row are left out.
  [[nodiscard]] std::string text() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<bool> filled_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace gridrun
