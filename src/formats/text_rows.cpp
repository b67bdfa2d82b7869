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

// These start with '#', but stand where a number should. Each language has its own.
bool starts_with_spreadsheet_error(std::string_view text) {
  constexpr auto not_available =
      std::to_array<std::string_view>({"#N/A", "#NV", "#N/D", "#N/B", "#I/T", "#\u041d/\u0414"});
  const std::string_view cell = text.substr(0, text.find_first_of(",; \t"));
  const std::string_view rest = text.substr(cell.size());
  if (cell.find_first_not_of('#') == std::string_view::npos) {  // a column too narrow, or a rule
    return cell.size() > 1 && rest.find_first_of(",;\t") == 0 &&
           rest.find_first_not_of(",;\t#+-.0123456789") == std::string_view::npos;
  }
  const bool has_small_letter =
      std::ranges::any_of(cell, [](char c) { return c >= 'a' && c <= 'z'; });
  return (cell.size() > 2 && (cell.ends_with('!') || cell.ends_with('?')) && !has_small_letter) ||
         std::ranges::count(not_available, cell) > 0;  // #DIV/0!, #NAME?
}

// Has no branch, so that a loop over it vectorises.
bool surely_starts_a_row(char c) {
  return (static_cast<int>(static_cast<unsigned char>(c - '0') < 10) | static_cast<int>(c == '-') |
          static_cast<int>(c == '[')) != 0;
}

LineKind kind_of_line(std::string_view line) {
  const std::string_view text = trim(line);
  if (text.starts_with('%') || text.starts_with("//") ||
      (text.starts_with('#') && !starts_with_spreadsheet_error(text))) {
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
bool scan_block(std::string_view text, TextRow row, const Visit& visit) {
  for (; !text.empty(); ++row.line) {
    row.text = take_line(text);
    const bool usual = !row.text.empty() && surely_starts_a_row(row.text.front());
    if (!usual && kind_of_line(row.text) != LineKind::row) continue;
    if (!visit(row)) return false;
    ++row.index;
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
  return content;
}

}  // namespace

TextRows::TextRows(const Path& path) : path_(path), content_(read_on_all_cores(InputFile(path))) {
  const std::span<char> characters = elements_of<char>(content_.bytes());
  std::string_view text(characters.data(), characters.size());
  if (text.substr(0, text_block_bytes).find('\0') != std::string_view::npos) {
    refuse_file(path_, "it is not UTF-8 text; save it as 'CSV UTF-8'");
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  // Excel's "CSV (Macintosh)" ends its lines in CR alone.
  if (text.find('\n') == std::string_view::npos) std::ranges::replace(characters, '\r', '\n');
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
    blocks_[index].first_line = count_ + blank_lines_ + comment_lines_ + 1;
    blocks_[index].first_row = count_;
    const auto [rows, blanks, comments] = counts[index];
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
  if (comment_lines_ > 0) notes.push_back("skipped " + counted(comment_lines_, "comment line"));
  if (blank_lines_ > 0) notes.push_back("skipped " + counted(blank_lines_, "blank row"));
  return notes;
}

}  // namespace gridrun
