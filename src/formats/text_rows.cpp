#include "formats/text_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "formats/file_formats.hpp"
#include "numeric/simd.hpp"

namespace gridrun {
namespace {

constexpr std::size_t text_block_bytes = 256 << 10;

enum class LineKind : std::uint8_t { row, blank, comment };

// Has no branch, so that a loop over it vectorises.
bool surely_starts_a_row(char c) {
  return (static_cast<int>(static_cast<unsigned char>(c - '0') < 10) | static_cast<int>(c == '-') |
          static_cast<int>(c == '[')) != 0;
}

LineKind kind_of_line(std::string_view line) {
  const std::string_view text = trim(line);
  if (text.starts_with('%') || text.starts_with("//") ||
      (text.starts_with('#') &&
       !is_spreadsheet_error(
           text.substr(0, text.find_first_of(text.starts_with("#Error ") ? ",;\t" : ",; \t"))))) {
    return LineKind::comment;
  }
  // A lone "" is how pandas writes a missing value in a single column.
  const bool blank = text.find_first_not_of(",;\" \t") == std::string_view::npos &&
                     std::ranges::count(text, '"') % 2 == 0 && text != "\"\"";
  return blank ? LineKind::blank : LineKind::row;
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

using LinesByKind = std::array<std::uint64_t, 3>;

LinesByKind count_lines(std::string_view block) {
  // Most blocks hold nothing but rows, which one vectorised sweep can tell.
  const LinesByKind usual = vectorised([text = block.data(), size = block.size()] {
    unsigned starts = 1;
    unsigned sure_starts = surely_starts_a_row(text[0]) ? 1 : 0;
#pragma omp simd reduction(+ : starts, sure_starts)
    for (std::size_t i = 1; i < size; ++i) {
      const auto start = static_cast<unsigned>(text[i - 1] == '\n');
      starts += start;
      sure_starts += start & static_cast<unsigned>(surely_starts_a_row(text[i]));
    }
    return LinesByKind{starts == sure_starts ? starts : 0, 0, 0};
  });
  if (usual != LinesByKind{}) return usual;
  LinesByKind lines{};
  while (!block.empty()) ++lines[static_cast<std::size_t>(kind_of_line(take_line(block)))];
  return lines;
}

// Returns false as soon as `visit` does.
template <class Visit>
bool scan_block(std::string_view text, TextRow row, const Visit& visit,
                LineKind wanted = LineKind::row) {
  for (; !text.empty(); ++row.line) {
    row.text = take_line(text);
    const bool usual = !row.text.empty() && surely_starts_a_row(row.text.front());
    const LineKind kind = usual ? LineKind::row : kind_of_line(row.text);
    if (kind == wanted && !visit(row)) return false;
    if (kind == LineKind::row) ++row.index;
  }
  return true;
}

HostMemory read_on_all_cores(const InputFile& file) {
  constexpr std::uint64_t chunk = 2 << 20;
  HostMemory content(file.size());
  parallel_for((file.size() + chunk - 1) / chunk, [&](std::uint64_t index, unsigned) {
    const std::uint64_t offset = index * chunk;
    file.read_at(offset, content.bytes().subspan(offset, std::min(chunk, file.size() - offset)));
  });
  file.require_stamp(file.stamp());
  return content;
}

}  // namespace

bool is_spreadsheet_error(std::string_view cell) {
  // Each language has its own. Those that are not listed are told by the cells beside them.
  constexpr auto unmarked = std::to_array<std::string_view>(
      {"#N/A", "#NV", "#N/D", "#N/B", "#I/T", "#\u041d/\u0414", "#YOK", "#GETTING_DATA", "#Error"});
  const bool marked =
      cell.size() > 2 && cell[0] == '#' && (cell.ends_with('!') || cell.ends_with('?'));
  return (marked && std::ranges::none_of(cell, [](char c) { return c >= 'a' && c <= 'z'; })) ||
         std::ranges::count(unmarked, cell) > 0;
}

std::string lines_text(std::uint64_t first, std::uint64_t last) {
  return first == last ? fmt::format("line {}", first) : fmt::format("lines {} to {}", first, last);
}

TextRows::TextRows(const InputFile& file, std::uint64_t skip)
    : path_(file.path()), content_(read_on_all_cores(file)) {
  const std::span<char> characters = elements_of<char>(content_.bytes());
  std::string_view text(characters.data(), characters.size());
  if (text.substr(0, text_block_bytes).find('\0') != std::string_view::npos) {
    throw_bad_file(path_, "it is not UTF-8 text; save it as 'CSV UTF-8'");
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  // Excel's "CSV (Macintosh)" ends its lines in CR alone.
  if (text.find('\n') == std::string_view::npos) std::ranges::replace(characters, '\r', '\n');
  for (; skipped_lines_ < skip && !text.empty(); ++skipped_lines_) take_line(text);
  split_into_blocks(text);
  number_blocks();
}

void TextRows::split_into_blocks(std::string_view text) {
  while (!text.empty()) {
    const std::size_t size = std::min(text.find('\n', text_block_bytes), text.size() - 1) + 1;
    blocks_.push_back({text.substr(0, size)});
    text.remove_prefix(size);
  }
}

void TextRows::number_blocks() {
  std::vector<LinesByKind> counts(blocks_.size());
  parallel_for(blocks_.size(), [&](std::uint64_t index, unsigned) {
    counts[index] = count_lines(blocks_[index].text);
  });
  for (std::size_t index = 0; index < blocks_.size(); ++index) {
    blocks_[index].first_line = skipped_lines_ + count_ + blank_lines_ + comment_lines_ + 1;
    blocks_[index].first_row = count_;
    const auto [rows, blanks, comments] = counts[index];
    blocks_[index].has_comments = comments > 0;
    count_ += rows;
    blank_lines_ += blanks;
    comment_lines_ += comments;
  }
}

TextRow TextRows::at(std::uint64_t index) const {
  TextRow found;
  scan(index, [&](const TextRow& row) {
    found = row;
    return false;
  });
  return found;
}

std::vector<TextRow> TextRows::comments() const {
  std::vector<TextRow> found;
  const auto keep = [&](const TextRow& comment) {
    found.push_back(comment);
    return true;
  };
  for (const Block& block : blocks_) {
    if (!block.has_comments) continue;
    scan_block(block.text, {{}, block.first_line, block.first_row}, keep, LineKind::comment);
  }
  return found;
}

std::string_view TextRows::with_wrapped_cells(const TextRow& row) const {
  // An inch mark, as in 5" pipes, opens no cell.
  const std::size_t quote = row.text.find('"');
  if (quote == std::string_view::npos ||
      (quote > 0 && !std::strchr(",;\t |", row.text[quote - 1]))) {
    return row.text;
  }
  std::string_view rest(row.text.begin(), blocks_.back().text.end());
  std::ptrdiff_t quotes = 0;
  for (int lines = 0; lines < 10 && !rest.empty(); ++lines) {
    const std::string_view line = take_line(rest);
    quotes += std::ranges::count(line, '"');
    if (quotes % 2 == 0) return {row.text.begin(), line.end()};
  }
  return row.text;
}

void TextRows::scan(std::uint64_t first, const std::function<bool(const TextRow&)>& visit) const {
  for (const Block& block : blocks_) {
    const auto visit_if_due = [&](const TextRow& row) { return row.index < first || visit(row); };
    if (!scan_block(block.text, {{}, block.first_line, block.first_row}, visit_if_due)) return;
  }
}

void TextRows::for_each(const std::function<void(const TextRow&, unsigned thread)>& visit) const {
  parallel_for(blocks_.size(), [&](std::uint64_t index, unsigned thread) {
    const Block& block = blocks_[index];
    scan_block(block.text, {{}, block.first_line, block.first_row}, [&](const TextRow& row) {
      visit(row, thread);
      return true;
    });
  });
}

void TextRows::refuse(const TextRow& row, std::string_view cause) const {
  throw BadInput(fmt::format("{}:{}: {}", path_.native(), row.line, cause));
}

std::vector<std::string> TextRows::notes() const {
  std::vector<std::string> notes;
  if (skipped_lines_ > 0) notes.push_back("skipped " + lines_text(1, skipped_lines_));
  if (comment_lines_ > 0) notes.push_back("skipped " + counted(comment_lines_, "comment line"));
  if (blank_lines_ > 0) notes.push_back("skipped " + counted(blank_lines_, "blank row"));
  return notes;
}

}  // namespace gridrun
