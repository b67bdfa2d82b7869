#include "formats/text_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "formats/file_formats.hpp"

namespace gridrun {
namespace {

constexpr std::size_t text_block_bytes = 256 << 10;

enum class LineKind : std::uint8_t { row, blank, comment };

LineKind kind_of_line(std::string_view line) {
  if (!line.empty() && (line[0] == '-' || (line[0] >= '0' && line[0] <= '9'))) return LineKind::row;
  const std::string_view text = trim(line);
  if (text.starts_with('#') || text.starts_with('%') || text.starts_with("//")) {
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

// Returns false as soon as `visit` does.
template <class Visit>
bool scan_block(const TextRow& block, LineKind wanted, const Visit& visit) {
  TextRow row = block;
  for (std::string_view text = block.text; !text.empty(); ++row.line) {
    row.text = take_line(text);
    const LineKind kind = kind_of_line(row.text);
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
  while (!text.empty()) {
    const std::size_t size = std::min(text.find('\n', text_block_bytes), text.size() - 1) + 1;
    blocks_.push_back({text.substr(0, size)});
    text.remove_prefix(size);
  }
  number_blocks();
}

void TextRows::number_blocks() {
  std::vector<std::array<std::uint64_t, 3>> counts(blocks_.size());
  parallel_for(blocks_.size(), [&](std::uint64_t index, unsigned) {
    std::array<std::uint64_t, 3> lines{};
    for (std::string_view text = blocks_[index].text; !text.empty();) {
      ++lines[static_cast<std::size_t>(kind_of_line(take_line(text)))];
    }
    counts[index] = lines;
  });
  for (std::size_t index = 0; index < blocks_.size(); ++index) {
    blocks_[index].line = skipped_lines_ + count_ + blank_lines_ + comments_.size() + 1;
    blocks_[index].index = count_;
    const auto [rows, blanks, comments] = counts[index];
    count_ += rows;
    blank_lines_ += blanks;
    if (comments == 0) continue;
    scan_block(blocks_[index], LineKind::comment, [&](const TextRow& comment) {
      comments_.push_back(comment);
      return true;
    });
  }
}

TextRow TextRows::at(std::uint64_t index) const {
  TextRow found;
  scan([&](const TextRow& row) { return (found = row).index < index; });
  return found;
}

void TextRows::scan(const std::function<bool(const TextRow&)>& visit) const {
  for (const TextRow& block : blocks_) {
    if (!scan_block(block, LineKind::row, visit)) return;
  }
}

void TextRows::for_each(const std::function<void(const TextRow&, unsigned thread)>& visit) const {
  parallel_for(blocks_.size(), [&](std::uint64_t index, unsigned thread) {
    scan_block(blocks_[index], LineKind::row, [&](const TextRow& row) {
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
  if (!comments_.empty()) notes.push_back("skipped " + counted(comments_.size(), "comment line"));
  if (blank_lines_ > 0) notes.push_back("skipped " + counted(blank_lines_, "blank row"));
  return notes;
}

}  // namespace gridrun
