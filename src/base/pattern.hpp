// Users' regular expressions, in RE2's syntax. A search takes time in proportion to its text.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace gridrun {

// `^` and `$` match at each line.
class TextPattern {
 public:
  // Throws BadInput, which says what is wrong with it.
  explicit TextPattern(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool has_group() const;
  [[nodiscard]] bool is_found_in(std::string_view text) const;
  // What the first group took in the last match.
  [[nodiscard]] std::optional<std::string_view> last_group_in(std::string_view text) const;

 private:
  std::string text_;
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace gridrun
