#include "case/case_list.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "array/digest.hpp"

namespace gridrun {

std::string CaseList::digest() const {
  Hasher hasher;
  for (std::size_t index = 0; index < size(); ++index) hasher.add_field(id(index));
  for (const SearchRange& search : searches()) {
    hasher.add_field(search.name.id);
    hasher.add_field(std::to_string(search.points));
  }
  return hasher.digest();
}

std::optional<std::size_t> CaseList::search_of(std::size_t index) const {
  const std::span<const SearchRange> all = searches();
  const auto after = std::ranges::upper_bound(all, index, {}, &SearchRange::first);
  if (after == all.begin() || index - after[-1].first >= after[-1].points) return std::nullopt;
  return after - all.begin() - 1;
}

std::string pattern_for(std::string_view id) {
  std::string pattern;
  for (const char c : id) {
    if (c == '*' || c == '?' || c == '\\') pattern += '\\';
    // A control character would be spelled out on its way to the terminal, and then match nothing.
    pattern += static_cast<unsigned char>(c) < 0x20 || c == 0x7f ? '?' : c;
  }
  return pattern;
}

std::string label_of_swept(const Json& value) {
  if (value.is_string()) return value;
  if (!value.is_structured()) return to_text(value);
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items()) {
    parts.push_back((value.is_object() ? key + ":" : "") + label_of_swept(item));
  }
  return value.is_array() ? fmt::format("[{}]", fmt::join(parts, ","))
                          : fmt::format("{{{}}}", fmt::join(parts, ","));
}

}  // namespace gridrun
