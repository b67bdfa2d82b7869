// The ways in which one job's tree is laid over another: defaults, sweeps and --set.
#pragma once

#include "job/fields.hpp"

namespace gridrun {

// A dotted path, such as launch.block, as one key node for each part.
class JobPath {
 public:
  // Throws for a path that cannot be swept or set.
  explicit JobPath(const Node& text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const Position& position() const { return parts_.front()->position; }
  [[nodiscard]] std::span<const NodePtr> parts() const { return parts_; }
  // Whether `other` is this path or lies below it.
  [[nodiscard]] bool contains(const JobPath& other) const;
  // "n" for params.n, else empty.
  [[nodiscard]] std::string_view param() const;

 private:
  std::string text_;
  std::vector<NodePtr> parts_;
};

// Whether the keys below `key` are the user's own names.
bool holds_user_names(std::string_view key);

// Lowers the case of gridrun's own keys, and leaves those that the user names. `node` is the value
// of the key `parent`.
NodePtr with_lowercase_keys(const NodePtr& node, std::string_view parent, Diagnostics& diagnostics);

NodePtr with_defaults(const NodePtr& job, const NodePtr& defaults);
NodePtr with_value(const NodePtr& job, const JobPath& path, const NodePtr& value);
// For --set: as with_value, and any sweep or search of that path ends.
NodePtr with_override(const NodePtr& job, const JobPath& path, const NodePtr& value);

}  // namespace gridrun
