#include "job/fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"

namespace gridrun {

void wrong_kind(const Node& node, std::string_view what, std::string_view expected) {
  if (node.is_null()) {
    throw JobError(node, fmt::format("{} has no value; it must be {}", what, expected));
  }
  std::string found = node.is_list() ? "a list" : "a map";
  if (node.is_scalar()) found = fmt::format("'{}'", shortened(node.text, 60));
  throw JobError(node, fmt::format("{} must be {}, not {}", what, expected, found));
}

const Node& as_map(const Node& node, std::string_view what) {
  if (!node.is_map()) wrong_kind(node, what, "a map of 'key: value'");
  return node;  // NOLINT(bugprone-return-const-ref-from-parameter): the tree owns every map
}

const std::string& as_text(const Node& node, std::string_view what) {
  if (!node.is_scalar() || node.text.empty()) wrong_kind(node, what, "text");
  if (node.text.find('\0') != std::string::npos) {
    throw JobError(node, fmt::format("{} has a NUL character", what));
  }
  return node.text;
}

void require_utf8(const Node& scalar, std::string_view what) {
  if (as_utf8(scalar.text) == scalar.text) return;
  throw JobError(scalar, fmt::format("this {} is not UTF-8; save the file as UTF-8", what));
}

std::vector<const Node*> as_items(const Node& node, std::string_view what) {
  if (node.is_scalar()) return {&node};
  if (!node.is_list()) wrong_kind(node, what, "a list");
  std::vector<const Node*> items(node.items.size());
  std::ranges::transform(node.items, items.begin(), &NodePtr::get);
  return items;
}

bool is_word(const Node& node, std::string_view word) {
  return node.is_scalar() && equal_ignoring_case(trim(node.text), word);
}

bool as_flag(const Node& node, std::string_view what) {
  return as_choice(node, what, words("true", "false", "yes", "no")) % 2 == 0;
}

std::size_t as_choice(const Node& node, std::string_view what, Words choices) {
  const auto found = std::ranges::find_if(choices, [&](auto word) { return is_word(node, word); });
  if (found != choices.end()) return found - choices.begin();
  if (!node.is_scalar()) wrong_kind(node, what, fmt::format("a word such as '{}'", choices[0]));
  throw JobError(node, fmt::format("unknown {} '{}'{}", what, shortened(node.text, 60),
                                   spelling_hint(node.text, choices)));
}

const std::shared_ptr<const Expression>& as_expression(const Node& node, std::string_view what) {
  if (!node.is_scalar()) wrong_kind(node, what, "a number or an expression");
  if (!node.expression) {
    node.expression = located(node, [&] { return std::make_shared<const Expression>(node.text); });
  }
  return node.expression;
}

void check_keys(const Node& map, std::string_view what, Words known, Diagnostics& diagnostics) {
  for (const auto& [key, value] : as_map(map, what).entries) {
    if (std::ranges::find(known, key->text) != known.end()) continue;
    diagnostics.add(JobError(*key, fmt::format("unknown key '{}' in {}{}", shortened(key->text, 60),
                                               what, spelling_hint(key->text, known))));
  }
}

}  // namespace gridrun
