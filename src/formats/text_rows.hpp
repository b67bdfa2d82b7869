// A text file, split into lines.
#pragma once

#include <cstdint>
#include <functional>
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

// The lines of a text file that are neither blank nor comments.
class TextRows {
 public:
  // The first `skip` lines are not looked at.
  TextRows(const InputFile& file, std::uint64_t skip);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::uint64_t byte_count() const { return content_.bytes().size(); }
  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] TextRow at(std::uint64_t index) const;
  [[nodiscard]] const std::vector<TextRow>& comments() const { return comments_; }

  // Visits the rows in order, until `visit` returns false.
  void scan(const std::function<bool(const TextRow&)>& visit) const;
  // Visits every row, on all cores. If visits throw, the earliest row's exception comes out.
  void for_each(const std::function<void(const TextRow&, unsigned thread)>& visit) const;

  // Throws "<path>:<line>: <cause>".
  [[noreturn]] void refuse(const TextRow& row, std::string_view cause) const;
  // The lines that are not rows.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  void number_blocks();

  Path path_;
  HostMemory content_;
  std::vector<TextRow> blocks_;  // many lines each, numbered as their first: one thread's task
  std::vector<TextRow> comments_;
  std::uint64_t skipped_lines_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t blank_lines_ = 0;
};

// "line 3" or "lines 1 to 3"
std::string lines_text(std::uint64_t first, std::uint64_t last);

}  // namespace gridrun
