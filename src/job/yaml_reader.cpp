// The tree is built from the parser's events because yaml-cpp's own loader accepts repeated keys,
// drops later documents, does not merge `<<`, and follows alias bombs and cycles.

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <sstream>
#include <unordered_set>

#include "base/text.hpp"
#include "job/yaml.hpp"
#include "job/yaml_disguise.hpp"

namespace gridrun {
namespace {

constexpr std::string_view no_break_space = "\u00a0";

[[noreturn]] void throw_no_break_space(Position position, std::size_t column) {
  position.column += static_cast<int>(column);
  throw JobError(position, "type a plain space here");  // and Diagnostics says why
}

class IgnoredEvents : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t,
                const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}
};

class TreeBuilder : public IgnoredEvents {
 public:
  TreeBuilder(std::shared_ptr<const SourceText> source, const DisguisedYaml& disguised,
              Diagnostics& diagnostics, std::uint64_t node_limit)
      : source_(std::move(source)),
        disguised_(disguised),
        diagnostics_(diagnostics),
        node_limit_(node_limit) {}

  NodePtr root;
  // The latest scalar, if it was quoted: where an unclosed quote began.
  std::optional<Position> last_quote;

  [[nodiscard]] Position at(const YAML::Mark& mark) const {
    return {source_, std::max(mark.line, 0), std::max(mark.column, 0)};
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // One empty document may follow, as a closing `---` makes. A stray comma makes endless ones.
    if (++documents_ > 2) throw_second_document(at(mark));
  }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (root) return;
    // The parser marks an empty value on the next line.
    const bool is_value = !open_.empty() && open_.back().key;
    finish({make_node({.position = is_value ? open_.back().key->position : at(mark)})}, anchor, 1);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw JobError(at(mark), "this alias is inside its own anchor");
    require_room(at(mark), found->second.height);
    finish(found->second, YAML::NullAnchor, found->second.nodes);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const bool quoted = tag == "!";
    if (!quoted && tag.starts_with('!')) throw_unknown_tag(mark, tag);
    last_quote = quoted ? std::optional(at(mark)) : std::nullopt;
    const NodePtr node = make_scalar(disguised_.restore(value, mark.pos, quoted), at(mark));
    if (!quoted) catch_no_break_space(*node);
    if (!quoted && !open_.empty() && open_.back().flow) catch_split_at_comma(*node);
    finish({node}, anchor, 1);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    start(Node::Kind::list, mark, tag, anchor, style);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    start(Node::Kind::map, mark, tag, anchor, style);
  }

  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Built {
    NodePtr node;
    std::uint64_t nodes = 1;  // with aliases expanded
    std::size_t height = 0;
  };

  struct Open {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    bool flow = false;
    std::uint64_t nodes_before = 0;
    std::size_t height = 1;
    NodePtr key;
    NodePtr merged;
    std::unordered_set<std::string_view> keys;
  };

  [[noreturn]] static void throw_second_document(const Position& position) {
    throw JobError(position,
                   "a second YAML document starts here, and a job file has only one: look for a "
                   "'---', a stray comma, or a line indented less than the first");
  }

  [[noreturn]] void throw_unknown_tag(const YAML::Mark& mark, std::string_view tag) const {
    throw JobError(at(mark), fmt::format("YAML reads '{}' as a tag, and a job file has none; to "
                                         "negate, write 'not'",
                                         shortened(tag, 60)));
  }

  // To YAML it is a letter, so it becomes a part of a key, or joins one to its value.
  void catch_no_break_space(const Node& scalar) const {
    const std::string& text = scalar.text;
    const Open* const parent = open_.empty() ? nullptr : &open_.back();
    const bool is_key = parent != nullptr && parent->node.is_map() && !parent->key;
    const bool is_plainly_value =
        parent != nullptr && !is_key &&
        (parent->flow || (parent->key && parent->key->position.line == scalar.position.line));
    if (is_plainly_value) return;
    if (text.starts_with(no_break_space)) throw_no_break_space(scalar.position, 0);
    if (is_key && text.ends_with(no_break_space)) {
      throw_no_break_space(scalar.position, text.size() - no_break_space.size());
    }
    if (const std::size_t colon = text.find(":\u00a0"); colon != std::string::npos) {
      throw_no_break_space(scalar.position, colon + 1);
    }
  }

  void require_room(const Position& position, std::size_t height) const {
    if (root) throw_second_document(position);
    if (open_.size() + height > max_nesting) {
      throw JobError(position, fmt::format("nested deeper than the limit of {}", max_nesting));
    }
  }

  void catch_split_at_comma(const Node& scalar) const {
    const std::string& text = scalar.text;
    if (std::ranges::count(text, '(') > std::ranges::count(text, ')')) {
      throw JobError(scalar,
                     fmt::format("'{0}' has no closing ')'. Inside {{}} or [], YAML splits "
                                 "at commas: put the expression in quotes, as in \"{0}, ...)\"",
                                 shortened(text, 60)));
    }
    const Node& parent = open_.back().node;
    if (open_.back().key || (parent.items.empty() && parent.entries.empty())) return;
    const Node& previous = parent.is_list() ? *parent.items.back() : *parent.entries.back().value;
    const auto digits = [](const std::string& word) {
      return !word.empty() && word.find_first_not_of("-0123456789") == std::string::npos;
    };
    const bool adjacent =
        previous.position.line == scalar.position.line &&
        previous.position.column + std::ssize(previous.text) + 1 == scalar.position.column;
    if (adjacent && digits(previous.text) && digits(text) &&
        (parent.is_map() || (text.size() == 3 && text[0] == '0'))) {
      throw JobError(
          previous,
          fmt::format("YAML reads '{0},{1}' as two items: write {0}{1} or {0}.{1} for one "
                      "number, or put a space after the comma",
                      previous.text, text));
    }
  }

  void start(Node::Kind kind, const YAML::Mark& mark, std::string_view tag, YAML::anchor_t anchor,
             YAML::EmitterStyle::value style) {
    // These change nothing. PyYAML marks a tuple so.
    const bool is_plain = tag.size() <= 1 || tag.ends_with(":seq") || tag.ends_with(":map") ||
                          tag.ends_with(":python/tuple");
    if (!is_plain) throw_unknown_tag(mark, tag);
    require_room(at(mark), 1);
    open_.push_back({{kind, at(mark)}, anchor, style == YAML::EmitterStyle::Flow, nodes_});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (closed.merged) merge_into(closed);
    finish({make_node(std::move(closed.node)), nodes_ - closed.nodes_before + 1, closed.height},
           closed.anchor, 1);
  }

  // The map's own keys win, then those of earlier merged maps.
  static void merge_into(Open& map) {
    for (const NodePtr& other :
         map.merged->is_list() ? map.merged->items : std::vector{map.merged}) {
      if (!other->is_map()) throw JobError(*other, "'<<' takes a map or a list of maps");
      for (const Entry& entry : other->entries) {
        if (map.keys.insert(entry.key->text).second) map.node.entries.push_back(entry);
      }
    }
  }

  void finish(const Built& built, YAML::anchor_t anchor, std::uint64_t new_nodes) {
    const Position& position = open_.empty() ? built.node->position : open_.back().node.position;
    if (root) throw_second_document(position);
    nodes_ += new_nodes;
    if (nodes_ > node_limit_) {
      throw JobError(position, fmt::format("more than the limit of {} nodes, with aliases expanded",
                                           node_limit_));
    }
    if (anchor != YAML::NullAnchor) anchors_[anchor] = built;
    if (open_.empty()) {
      root = built.node;
      return;
    }
    Open& parent = open_.back();
    parent.height = std::max(parent.height, built.height + 1);
    if (parent.node.is_list()) {
      parent.node.items.push_back(built.node);
    } else if (parent.key) {
      add_entry(parent, std::exchange(parent.key, nullptr), built.node);
    } else if (built.node->is_scalar()) {
      parent.key = built.node;
    } else {
      throw JobError(*built.node, "a key must be a name");
    }
  }

  void add_entry(Open& map, const NodePtr& key, const NodePtr& value) {
    const std::string& name = key->text;
    if (const std::size_t colon = name.find(':'); value->is_null() && colon != std::string::npos) {
      throw JobError(*key, fmt::format("'{}' needs a space after the colon: '{}: {}'", name,
                                       name.substr(0, colon), name.substr(colon + 1)));
    }
    if (name == "<<" ? map.merged != nullptr : map.keys.contains(name)) {
      diagnostics_.add(JobError(*key, fmt::format("repeated key '{}'", name)));
    } else if (name == "<<") {
      map.merged = value;
    } else {
      map.keys.insert(name);
      map.node.entries.push_back({key, value});
    }
  }

  std::shared_ptr<const SourceText> source_;
  const DisguisedYaml& disguised_;
  Diagnostics& diagnostics_;
  std::uint64_t node_limit_;
  std::uint64_t nodes_ = 0;
  int documents_ = 0;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Built> anchors_;
};

// The parser lets an unclosed quote swallow a file that ends in a newline, but not one that does
// not.
bool ends_inside_quotes(const std::string& text) {
  std::istringstream stream(text + "\n#");
  IgnoredEvents ignored;
  try {
    YAML::Parser(stream).HandleNextDocument(ignored);
  } catch (const YAML::ParserException& error) {
    return error.msg == YAML::ErrorMsg::EOF_IN_SCALAR;
  }
  return false;
}

std::string_view syntax_hint(std::string_view message) {
  using namespace YAML::ErrorMsg;
  if (message == END_OF_MAP_FLOW || message == END_OF_SEQ_FLOW) {
    return ". Is a '}' or ']' missing? Inside {} or [], an expression with brackets or commas "
           "needs quotes";
  }
  if (message == MAP_VALUE || message == END_OF_MAP || message == END_OF_SEQ) {
    return ". On this line and the one before, check the indentation, and that a space follows "
           "each key's ':'";
  }
  if (message == INVALID_HEX || message.starts_with(INVALID_ESCAPE)) {
    return ". Inside double quotes a backslash starts an escape: use single quotes, or / in a path";
  }
  return "";
}

JobError explain_syntax_error(const YAML::ParserException& error, const TreeBuilder& builder) {
  const Position position = builder.at(error.mark);
  const std::vector<std::string_view> lines = split(position.source->text, '\n');
  const auto line = [&](int number) {
    return number >= 0 && number < std::ssize(lines) ? lines[number] : "";
  };
  for (const int number : {position.line, position.line - 1}) {
    if (const std::size_t space = line(number).find(no_break_space);
        space != std::string_view::npos) {
      throw_no_break_space({position.source, number, 0}, space);
    }
    const std::size_t indent = line(number).find_first_not_of(" \t");
    const std::size_t tab = line(number).substr(0, indent).find('\t');
    if (tab == std::string_view::npos || trim(line(number)).empty()) continue;
    return {{position.source, number, static_cast<int>(tab)},
            "a tab is used as indentation, which YAML forbids: use spaces"};
  }
  if (builder.last_quote && builder.last_quote->line < position.line) {
    const std::string_view opened =
        line(builder.last_quote->line)
            .substr(std::min<std::size_t>(builder.last_quote->column,
                                          line(builder.last_quote->line).size()));
    if (!opened.empty() && std::ranges::count(opened, opened[0]) == 1) {
      return {*builder.last_quote, "this quote is not closed on its line"};
    }
  }
  if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) return {position, "a quote is not closed"};
  if (line(position.line).starts_with("```")) {
    return {position, "this is a Markdown fence, not YAML: delete the ``` lines"};
  }
  return {position, fmt::format("not valid YAML: {}{}", error.msg, syntax_hint(error.msg))};
}

}  // namespace

NodePtr read_yaml(SourceText source, Diagnostics& diagnostics, std::uint64_t node_limit) {
  const auto shared = std::make_shared<const SourceText>(std::move(source));
  const DisguisedYaml disguised(shared->text);
  TreeBuilder builder(shared, disguised, diagnostics, node_limit);
  std::istringstream stream(disguised.text());
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::ParserException& error) {
    throw explain_syntax_error(error, builder);
  }
  if (builder.last_quote && ends_inside_quotes(disguised.text())) {
    throw JobError(*builder.last_quote, "this quote is not closed");
  }
  return builder.root ? builder.root : make_node({.position = {shared}});
}

}  // namespace gridrun
