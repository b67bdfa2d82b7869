#include "ptx/decode/modifiers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"

namespace gridrun::ptx {

Modifiers::Modifiers(std::string_view name) : name_(name), words_(split(name, '.')) {
  opcode_ = words_.front();
  words_.erase(words_.begin());
}

bool Modifiers::take(std::string_view word) {
  const auto found = std::ranges::find(words_, word);
  if (found == words_.end()) return false;
  words_.erase(found);
  return true;
}

std::string_view Modifiers::take_any(std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) {
    if (take(word)) return word;
  }
  return {};
}

std::string_view Modifiers::require_any(std::initializer_list<std::string_view> words) {
  const std::string_view word = take_any(words);
  if (word.empty()) throw PtxError(fmt::format("'{}' needs .{}", name_, fmt::join(words, " or .")));
  return word;
}

Space Modifiers::take_space() {
  for (const std::string_view word : words_) {
    const auto space = syntax::find_space(word);
    if (space && space != Space::reg && take(word)) return *space;
  }
  return Space::generic;
}

syntax::Type Modifiers::require_type() {
  for (const std::string_view word : words_) {
    const auto type = syntax::find_type(word);
    if (type && take(word)) return *type;
  }
  throw PtxError(fmt::format("'{}' needs a type", name_));
}

unsigned Modifiers::take_vector_size() {
  const std::string_view word = take_any({"v2", "v4", "v8"});
  return word.empty() ? 1 : word[1] - '0';
}

bool Modifiers::take_cache_hints() {
  take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  take_any({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last",
            "L1::no_allocate"});
  take_any({"L2::evict_normal", "L2::evict_first", "L2::evict_last"});
  take_any({"L2::64B", "L2::128B", "L2::256B"});
  return take("L2::cache_hint");
}

std::string Modifiers::take_rest() {
  std::string rest = fmt::format("{}", fmt::join(words_, "."));
  words_.clear();
  return rest;
}

void Modifiers::require_none_left() const {
  if (words_.empty()) return;
  throw PtxError(fmt::format("'{}' is not supported with .{}", name_, words_.front()));
}

}  // namespace gridrun::ptx
