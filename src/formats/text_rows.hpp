// A text file, split into lines.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "array/host_array.hpp"
#include "base/file.hpp"

namespace gridrun {

struct TextRow {
  std::string_view text;  // without its line end
  std::uint64_t line = 0;
  std::uint64_t index = 0;  // among the rows; of a comment, how many rows are above it
};

using RowSample = std::span<const TextRow>;

// The lines of a text file that are neither blank nor comments.
class TextRows {
 public:
  // The first `skip` lines are not looked at.
  TextRows(const InputFile& file, std::uint64_t skip);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::uint64_t byte_count() const { return content_.bytes().size(); }
  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] TextRow at(std::uint64_t index) const;
  [[nodiscard]] std::vector<TextRow> comments() const;
  // The row's text, and that of the next lines if a quoted cell goes on in them.
  [[nodiscard]] std::string_view with_wrapped_cells(const TextRow& row) const;

  // Visits the rows from `first` on, in order, until `visit` returns false.
  void scan(std::uint64_t first, const std::function<bool(const TextRow&)>& visit) const;
  // Visits every row, on all cores. If visits throw, the earliest row's exception comes out.
  void for_each(const std::function<void(const TextRow&, unsigned thread)>& visit) const;

  // Throws "<path>:<line>: <cause>".
  [[noreturn]] void refuse(const TextRow& row, std::string_view cause) const;
  // The lines that are not rows.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  // Whole lines: one thread's task.
  struct Block {
    std::string_view text;
    std::uint64_t first_line = 0;
    std::uint64_t first_row = 0;
    bool has_comments = false;
  };

  void split_into_blocks(std::string_view text);
  void number_blocks();

  Path path_;
  HostMemory content_;
  std::vector<Block> blocks_;
  std::uint64_t skipped_lines_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t blank_lines_ = 0;
  std::uint64_t comment_lines_ = 0;
};

// #DIV/0!, #NAME? and the like, which start as a comment does but stand where a number should.
bool is_spreadsheet_error(std::string_view cell);

// "line 3" or "lines 1 to 3"
std::string lines_text(std::uint64_t first, std::uint64_t last);

}  // namespace gridrun
