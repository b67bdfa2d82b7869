#include "base/pattern.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gridrun {

TextPattern::TextPattern(std::string text) : text_(std::move(text)) {
  // Checked as it was written, so that an error quotes nothing else.
  if (const RE2 plain(text_, RE2::Quiet); !plain.ok()) {
    throw BadInput(fmt::format("'{}' is not a regular expression: {}", shortened(text_, 60),
                               shortened(plain.error(), 100)));
  }
  compiled_ = std::make_shared<RE2>("(?m)" + text_, RE2::Quiet);
}

bool TextPattern::has_group() const { return compiled_->NumberOfCapturingGroups() > 0; }

bool TextPattern::is_found_in(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, *compiled_);
}

std::optional<std::string_view> TextPattern::last_group_in(std::string_view text) const {
  std::optional<std::string_view> last;
  std::array<re2::StringPiece, 2> found;
  std::size_t from = 0;
  while (from < text.size() && compiled_->Match({text.data(), text.size()}, from, text.size(),
                                                RE2::UNANCHORED, found.data(), 2)) {
    if (!found[0].empty()) last.emplace(found[1].data(), found[1].size());
    from = found[0].data() - text.data() + std::max<std::size_t>(found[0].size(), 1);
  }
  return last;
}

}  // namespace gridrun
