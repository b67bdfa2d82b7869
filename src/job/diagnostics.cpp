#include "job/diagnostics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {
namespace {

constexpr std::size_t most_reported = 25;
// Placing a mistake scans the file, so reading on through a flood of them would take minutes.
constexpr std::size_t most_with_repeats = 2000;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }

std::string_view source_line(const Position& position) {
  std::string_view rest = position.source->text;
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  for (int line = 0; line < position.line; ++line) {
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + 1);
  }
  rest = rest.substr(0, rest.find('\n'));
  return rest.substr(0, rest.size() - (rest.ends_with('\r') ? 1 : 0));
}

// Causes that an editor does not show.
std::string_view invisible_cause(std::string_view line) {
  if (line.find('\r') != std::string_view::npos) {
    return " (lines end in CR alone here: save the file with LF or CRLF)";
  }
  if (line.find("\xc2\xa0") != std::string_view::npos) {
    return " (this line has a no-break space, which is not a space to YAML)";
  }
  return "";
}

std::string render(const Position& position, const std::string& message) {
  if (!position.source) return message;
  const std::string_view line = source_line(position);
  const std::size_t offset = std::min<std::size_t>(position.column, line.size());
  const auto column = std::ranges::count_if(line.substr(0, offset), starts_character);
  std::string text = fmt::format("{}:{}:{}: {}", position.source->name, position.line + 1,
                                 offset < line.size() ? column + 1 : position.column + 1, message);
  if (line.empty() || line.find('\0') != std::string_view::npos) return text;
  text += invisible_cause(line);

  // A long line is shown around the mistake.
  std::size_t start = offset > 80 ? offset - 60 : 0;
  while (start > 0 && !starts_character(line[start])) --start;
  const std::string before =
      (start > 0 ? "..." : "") + printable(line.substr(start, offset - start));
  return text + fmt::format("\n{:5} | {}{}\n      | {:{}}^", position.line + 1, before,
                            printable(shortened(line.substr(offset), 100)), "",
                            std::ranges::count_if(before, starts_character));
}

}  // namespace

JobError::JobError(const Position& position, const std::string& message)
    : BadInput(render(position, shortened(message, 2000))), position_(position) {}

void Diagnostics::add(const JobError& error) {
  ++count_;
  const Position& position = error.position();
  const std::tuple place(position.source ? position.source->name : "", position.line,
                         position.column);
  const bool known = messages_.contains(place);
  if (count_ > most_with_repeats || (!known && messages_.size() == most_reported)) {
    dropped_some_ = true;
    throw_if_any();
  }
  if (known) return;
  messages_[place] =
      error.what() + (context_.empty() ? "" : "\n      in case " + shortened(context_, 200));
}

void Diagnostics::throw_if_any() const {
  if (messages_.empty()) return;
  std::vector<std::string_view> all;
  all.reserve(messages_.size() + 1);
  for (const auto& [place, message] : messages_) all.emplace_back(message);
  if (dropped_some_) all.emplace_back("there are more mistakes than these");
  throw BadInput(fmt::format("{}", fmt::join(all, "\n")));
}

}  // namespace gridrun
