#include "job/yaml_disguise.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

// UTF-8 has neither byte.
constexpr char hidden_question_mark = '\xfe';
constexpr char hidden_backslash = '\xfd';

constexpr std::size_t surrogate_pair_length = 11;  // two escapes, less the first backslash

// What follows a backslash, as json.dump writes a character beyond U+FFFF; else empty.
std::string surrogate_pair_at(std::string_view escape) {
  if (!escape.starts_with("ud") && !escape.starts_with("uD")) return "";
  const Json json =
      parse_record(R"({"c":"\)" + std::string(escape.substr(0, surrogate_pair_length)) + "\"}");
  const std::string text = json.is_object() ? json.value("c", "") : "";
  return text.starts_with("\xed") ? "" : text;  // ud000 to ud7ff are whole characters
}

// The parser takes \_ and \N for single bytes, and knows no surrogates.
void hide_escapes(std::string& line) {
  for (std::size_t at = 0; (at = line.find('\\', at)) != std::string::npos; at += 2) {
    const std::string_view escape = std::string_view(line).substr(at + 1);
    if (escape.starts_with('_') || escape.starts_with('N')) {
      line[at] = hidden_backslash;
    } else if (!surrogate_pair_at(escape).empty()) {
      line[at] = line[at + 6] = hidden_backslash;
    }
  }
}

// Inside {} or [], the parser ends a word at any '?'. Only "? key" means something.
void hide_question_marks(std::string& line) {
  char before = '[';
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool starts_key = std::string_view("[{,-").find(before) != std::string_view::npos &&
                            trim(std::string_view(line).substr(at + 1, 1)).empty();
    if (line[at] == '?' && !starts_key) line[at] = hidden_question_mark;
    if (line[at] != ' ') before = line[at];
  }
}

}  // namespace

DisguisedYaml::DisguisedYaml(std::string_view original) {
  // The parser decodes UTF-16 by itself.
  disguised_ = original.find_first_of(std::string{'\0', hidden_question_mark, hidden_backslash}) ==
               std::string_view::npos;
  if (!disguised_) {
    text_ = original;
    return;
  }
  if (original.starts_with("\xef\xbb\xbf")) original.remove_prefix(3);  // offsets do not count it
  for (const std::string_view given : split(original, '\n')) {
    std::string line(given);
    // It takes a tab for indentation even on a line that is blank, or a comment.
    const std::size_t indent = std::min(line.find_first_not_of(" \t\r"), line.size());
    const bool blank = indent == line.size() || (line[indent] == '#' && line.starts_with('\t'));
    if (blank && line.find('\t') < indent) line.erase(0, indent);
    hide_escapes(line);
    hide_question_marks(line);
    text_ += line + '\n';
  }
  if (!text_.empty()) text_.pop_back();
}

std::string DisguisedYaml::restore(std::string_view value, std::size_t offset, bool quoted) const {
  std::string text(value);
  if (!disguised_) return text;
  std::ranges::replace(text, hidden_question_mark, '?');
  if (text.find(hidden_backslash) == std::string::npos) return text;
  std::string restored = text;
  std::ranges::replace(restored, hidden_backslash, '\\');
  // An anchor may come before the quote.
  const std::size_t opening = text_.find_first_of("\"'|>", offset);
  if (!quoted || opening == std::string::npos || text_[opening] != '"') return restored;
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != hidden_backslash) {
      decoded += text[at];
    } else if (text[++at] == 'u') {
      decoded += surrogate_pair_at(std::string_view(restored).substr(at));
      at += surrogate_pair_length - 1;
    } else {
      decoded += text[at] == '_' ? "\u00a0" : "\u0085";
    }
  }
  return decoded;
}

}  // namespace gridrun
