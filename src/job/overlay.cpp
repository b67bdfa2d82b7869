#include "job/overlay.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "base/text.hpp"
#include "job/process_reader.hpp"
#include "job/yaml.hpp"
#include "ops/builtin.hpp"

namespace gridrun {
namespace {

bool is_one_of(std::string_view word, Words choices) {
  return std::ranges::find(choices, word) != choices.end();
}

// A dotted path's parts, with gridrun's own in lower case, and the last of those.
std::pair<std::vector<std::string>, std::string> lowercase_path(std::string_view path) {
  std::vector<std::string> parts;
  std::string parent;
  for (const std::string_view part : split(path, '.')) {
    const bool users = holds_user_names(parent);
    parts.push_back(users ? std::string(trim(part)) : to_lower(trim(part)));
    parent = users ? "" : parts.back();
  }
  return {parts, parent};
}

// The key as it should be spelled, and what its value should take for its parent.
std::pair<std::string, std::string> lowercase_key(const std::string& key, std::string_view parent) {
  if (holds_user_names(parent)) return {key, ""};
  if (parent != "sweep" && parent != "together") return {to_lower(key), to_lower(key)};
  const auto [parts, last] = lowercase_path(key);
  return {fmt::format("{}", fmt::join(parts, ".")), last};
}

NodePtr merged(const NodePtr& base, const NodePtr& over, std::string_view key) {
  if (!base || !base->is_map() || !over->is_map()) return over;
  Node result = *base;
  result.position = over->position;
  // An input's source is replaced whole, and so is what a path is swept over.
  const bool whole_values = key == "inputs" || key == "scratch" || key == "sweep";
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Entry& entry : base->entries) places.emplace(entry.key->text, places.size());
  for (const Entry& entry : over->entries) {
    const auto place = places.find(entry.key->text);
    if (place == places.end()) {
      result.entries.push_back(entry);
      continue;
    }
    Entry& inherited = result.entries[place->second];
    inherited = {entry.key, whole_values ? entry.value
                                         : merged(inherited.value, entry.value, entry.key->text)};
  }
  return make_node(std::move(result));
}

// The sizes that one number under a job's `shape` stands for.
Words sizes_of(const Node& job) {
  const Node* const reference = job.find("reference");
  const Node* const op = reference ? reference->find("op") : job.find("op");
  for (const BuiltinOp& builtin : builtin_ops()) {
    if (op && is_word(*op, builtin.name)) return builtin.size_names;
  }
  return keys_of(Section::sizes);
}

// The map that a short form stands for, so that a path can go on below it.
Node as_long_form(const NodePtr& node, std::span<const NodePtr> path, std::size_t depth,
                  Words sizes) {
  if (node && node->is_map()) return *node;
  Node map{Node::Kind::map, path[depth]->position};
  if (!node || !node->is_scalar() || depth == 0) return map;
  const std::string& top = path[0]->text;
  if (depth == 1 && top == "verify") map.set(make_scalar("mode", node->position), node);
  if (depth == 2 && top == "outputs") map.set(make_scalar("file", node->position), node);
  if (depth == 1 && top == "shape") {
    for (const std::string_view size : sizes) {
      map.set(make_scalar(std::string(size), node->position), node);
    }
  }
  return map;
}

NodePtr replaced(const NodePtr& node, std::span<const NodePtr> path, std::size_t depth,
                 const NodePtr& value, Words sizes = keys_of(Section::sizes)) {
  if (depth == path.size()) return value;
  const NodePtr& key = path[depth];
  std::size_t index = 0;
  const char* const end = key->text.data() + key->text.size();
  const auto [stop, error] = std::from_chars(key->text.data(), end, index);
  if (node && node->is_list() && stop == end) {
    if (error != std::errc() || index >= node->items.size()) {
      throw JobError(
          *key, fmt::format("there is no item {} in a list of {}", key->text, node->items.size()));
    }
    Node list = *node;
    list.items[index] = replaced(list.items[index], path, depth + 1, value);
    return make_node(std::move(list));
  }
  Node map = as_long_form(node, path, depth, sizes);
  if (depth == 2 && is_one_of(path[0]->text, words("inputs", "scratch")) &&
      is_one_of(key->text, source_keys())) {
    std::erase_if(map.entries, [&](const Entry& entry) {
      return entry.key->text != key->text && is_one_of(entry.key->text, source_keys());
    });
  }
  map.set(key, replaced(map.share(key->text), path, depth + 1, value, sizes));
  return make_node(std::move(map));
}

// `sweep` is a sweep, its `together`, or a list of those.
NodePtr without_sweep_of(const NodePtr& sweep, const JobPath& path, const NodePtr& value) {
  Node result = *sweep;
  for (NodePtr& group : result.items) group = without_sweep_of(group, path, value);
  for (auto& [key, values] : result.entries) {
    if (key->text == "together") {
      values = without_sweep_of(values, path, value);
      continue;
    }
    const JobPath swept(*key);
    if (path.contains(swept)) {
      values = nullptr;
    } else if (swept.contains(path) && values->is_list()) {  // or the sweep would undo the setting
      Node list = *values;
      for (NodePtr& item : list.items) {
        item = replaced(item, path.parts(), swept.parts().size(), value);
      }
      values = make_node(std::move(list));
    }
  }
  std::erase_if(result.entries, [](const Entry& entry) { return !entry.value; });
  return make_node(std::move(result));
}

NodePtr without_search_of(const Node& tune, const JobPath& path) {
  const Node& over = *tune.find("over");
  Node kept{Node::Kind::list, over.position};
  for (const NodePtr& item : over.is_list() ? over.items : std::vector{tune.share("over")}) {
    if (!item->is_scalar() || !path.contains(JobPath(*item))) kept.items.push_back(item);
  }
  Node result = tune;
  result.set(make_scalar("over"), make_node(std::move(kept)));
  return make_node(std::move(result));
}

}  // namespace

bool holds_user_names(std::string_view key) {
  return is_one_of(key, words("params", "inputs", "outputs", "scratch", "expect", "defines",
                              "symbols", "metrics", "limits"));
}

JobPath::JobPath(const Node& text) {
  const std::vector<std::string> parts = lowercase_path(text.text).first;
  text_ = fmt::format("{}", fmt::join(parts, "."));
  if (parts.size() > max_nesting / 2 || std::ranges::count(parts, "") > 0) {
    throw JobError(text,
                   fmt::format("'{}' is not a path such as launch.block", shortened(text_, 60)));
  }
  if (parts[0] == "name" || parts[0] == "sweep") {
    throw JobError(text, fmt::format("'{}' cannot be swept or set", parts[0]));
  }
  if (!is_one_of(parts[0], keys_of(Section::job))) {
    const std::string hint = spelling_hint(parts[0], keys_of(Section::job));
    throw JobError(
        text, fmt::format("unknown path '{}'{}", text_,
                          hint.ends_with('?') ? hint : "; a param is written params." + text_));
  }
  for (const std::string& part : parts) parts_.push_back(make_scalar(part, text.position));
}

bool JobPath::contains(const JobPath& other) const {
  return other.text_ == text_ || other.text_.starts_with(text_ + ".");
}

std::string_view JobPath::param() const {
  return parts_.size() == 2 && parts_[0]->text == "params" ? parts_[1]->text : std::string_view();
}

NodePtr with_lowercase_keys(const NodePtr& node, std::string_view parent,
                            Diagnostics& diagnostics) {
  if (node->items.empty() && node->entries.empty()) return node;
  Node result = *node;
  bool changed = false;
  const auto update = [&](NodePtr& child, std::string_view key) {
    const NodePtr lowered = with_lowercase_keys(child, key, diagnostics);
    changed |= lowered != child;
    child = lowered;
  };
  for (NodePtr& item : result.items) update(item, parent);
  std::unordered_set<std::string> seen;
  for (auto& [key, value] : result.entries) {
    const auto [spelling, role] = lowercase_key(key->text, parent);
    if (!seen.insert(spelling).second) {
      diagnostics.add(JobError(*key, fmt::format("repeated key '{}'", spelling)));
    }
    if (spelling != key->text) {
      key = make_scalar(spelling, key->position);
      changed = true;
    }
    if (role != "frozen" && !role.starts_with("x-")) update(value, role);
  }
  return changed ? make_node(std::move(result)) : node;
}

NodePtr with_defaults(const NodePtr& job, const NodePtr& defaults) {
  if (!defaults) return job;
  Node applicable = *defaults;
  if (job->find("kernel")) applicable.erase("op");
  if (job->find("op")) {
    applicable.erase("kernel");
    for (const JobKey& key : all_keys()) {
      if (key.section == Section::job && key.use == KeyUse::own_kernel) applicable.erase(key.name);
    }
  }
  const bool has_buffers = job->find("op") != nullptr || job->find("kernel") != nullptr;
  if (has_buffers || job->find("command") || job->find("program")) {
    for (const auto key : has_buffers ? keys_for_processes() : keys_for_buffers()) {
      applicable.erase(key);
    }
  }
  return merged(make_node(std::move(applicable)), job, "");
}

NodePtr with_value(const NodePtr& job, const JobPath& path, const NodePtr& value) {
  return replaced(job, path.parts(), 0, value, sizes_of(*job));
}

NodePtr with_override(const NodePtr& job, const JobPath& path, const NodePtr& value) {
  Node result = *with_value(job, path, value);
  if (const NodePtr sweep = job->share("sweep")) {
    result.set(make_scalar("sweep"), without_sweep_of(sweep, path, value));
  }
  if (const NodePtr tune = result.share("tune"); tune && tune->find("over")) {
    result.set(make_scalar("tune"), without_search_of(*tune, path));
  }
  return make_node(std::move(result));
}

}  // namespace gridrun
