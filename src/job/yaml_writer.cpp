#include <yaml-cpp/emitter.h>
#include <yaml-cpp/emittermanip.h>
#include <yaml-cpp/null.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "job/yaml.hpp"

namespace gridrun {
namespace {

class TreeWriter {
 public:
  std::string write(const Node& root) {
    count_uses(root);
    emit(root, 0);
    return std::string(emitter_.c_str()) + "\n";
  }

 private:
  struct Use {
    std::size_t count = 0;
    std::string anchor;
  };

  void count_uses(const Node& node) {
    // A short scalar reads better repeated.
    if ((node.is_scalar() || node.is_null()) && node.text.size() < 80) return;
    if (++uses_[&node].count > 1) return;
    for (const NodePtr& item : node.items) count_uses(*item);
    for (const Entry& entry : node.entries) count_uses(*entry.value);
  }

  // Quotes whatever the reader might otherwise take for a mistake or for YAML's own. The emitter
  // would leave a final CR bare, to become part of the line's end.
  void emit_text(const std::string& text) {
    if (text.find_first_of("(:?") != std::string::npos || printable(text) != text ||
        text.find("\u00a0") != std::string::npos) {
      emitter_ << YAML::DoubleQuoted;
    }
    emitter_ << text;
  }

  void emit(const Node& node, int depth) {
    if (const auto use = uses_.find(&node); use != uses_.end() && use->second.count > 1) {
      std::string& anchor = use->second.anchor;
      if (!anchor.empty()) {
        emitter_ << YAML::Alias(anchor);
        return;
      }
      anchor = "shared" + std::to_string(++anchors_);
      emitter_ << YAML::Anchor(anchor);
    }
    // Each key of a job gets a line, as people write them.
    const YAML::EMITTER_MANIP style = depth >= 3 ? YAML::Flow : YAML::Block;
    switch (node.kind) {
      case Node::Kind::null: emitter_ << YAML::Null; break;
      case Node::Kind::scalar: emit_text(node.text); break;
      case Node::Kind::list:
        emitter_ << style << YAML::BeginSeq;
        for (const NodePtr& item : node.items) emit(*item, depth + 1);
        emitter_ << YAML::EndSeq;
        break;
      case Node::Kind::map:
        emitter_ << style << YAML::BeginMap;
        for (const auto& [key, value] : node.entries) {
          emit_text(key->text);
          emit(*value, depth + 1);
        }
        emitter_ << YAML::EndMap;
    }
  }

  YAML::Emitter emitter_;
  std::unordered_map<const Node*, Use> uses_;
  std::size_t anchors_ = 0;
};

}  // namespace

std::string write_yaml(const Node& root) { return TreeWriter().write(root); }

}  // namespace gridrun
