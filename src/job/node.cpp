#include "job/node.hpp"

#include <algorithm>

namespace gridrun {
namespace {

std::string_view key_text(const Entry& entry) { return entry.key->text; }

}  // namespace

const Node* Node::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, key_text);
  return found == entries.end() ? nullptr : found->value.get();
}

NodePtr Node::share(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, key_text);
  return found == entries.end() ? nullptr : found->value;
}

void Node::set(const NodePtr& key, NodePtr value) {
  const auto found = std::ranges::find(entries, key->text, key_text);
  if (found == entries.end()) {
    entries.push_back({key, std::move(value)});
  } else {
    found->value = std::move(value);
  }
}

void Node::erase(std::string_view key) {
  std::erase_if(entries, [&](const Entry& entry) { return entry.key->text == key; });
}

NodePtr make_scalar(std::string text, Position position) {
  return make_node({Node::Kind::scalar, std::move(position), std::move(text)});
}

NodePtr make_node(Node node) { return std::make_shared<const Node>(std::move(node)); }

}  // namespace gridrun
