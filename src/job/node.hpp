// A job file as a tree whose nodes know their place in the text.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "numeric/expression.hpp"

namespace gridrun {

// A job file, or one --set option.
struct SourceText {
  std::string name;
  std::string text;
};

struct Position {
  std::shared_ptr<const SourceText> source;
  int line = 0;  // from 0
  int column = 0;
};

struct Node;
// Nodes never change, so aliases and a sweep's cases share them.
using NodePtr = std::shared_ptr<const Node>;

struct Entry {
  NodePtr key;
  NodePtr value;
};

struct Node {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  Position position;
  std::string text;
  std::vector<NodePtr> items;
  std::vector<Entry> entries;
  // A scalar is parsed once, not once for each case.
  mutable std::shared_ptr<const Expression> expression;

  [[nodiscard]] bool is_null() const { return kind == Kind::null; }
  [[nodiscard]] bool is_scalar() const { return kind == Kind::scalar; }
  [[nodiscard]] bool is_list() const { return kind == Kind::list; }
  [[nodiscard]] bool is_map() const { return kind == Kind::map; }

  // Null if there is no such key.
  [[nodiscard]] const Node* find(std::string_view key) const;
  [[nodiscard]] NodePtr share(std::string_view key) const;
  // Replaces or appends.
  void set(const NodePtr& key, NodePtr value);
  void erase(std::string_view key);
};

NodePtr make_scalar(std::string text, Position position = {});
NodePtr make_node(Node node);

}  // namespace gridrun
