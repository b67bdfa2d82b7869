// Reading the tree's nodes as what a job needs. `what` names the node in messages.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "base/text.hpp"
#include "job/diagnostics.hpp"
#include "job/keys.hpp"

namespace gridrun {

[[noreturn]] void wrong_kind(const Node& node, std::string_view what, std::string_view expected);

const Node& as_map(const Node& node, std::string_view what);
const std::string& as_text(const Node& node, std::string_view what);
// For what becomes part of a case's id, which records in JSON must give back as it is.
void require_utf8(const Node& scalar, std::string_view what);
// One value stands for a list of one.
std::vector<const Node*> as_items(const Node& node, std::string_view what);
bool as_flag(const Node& node, std::string_view what);
// Which of `choices` it is, in any letter case.
std::size_t as_choice(const Node& node, std::string_view what, Words choices);
bool is_word(const Node& node, std::string_view word);
const std::shared_ptr<const Expression>& as_expression(const Node& node, std::string_view what);

// Reports each key of the map that is not `known`, with a spelling hint.
void check_keys(const Node& map, std::string_view what, Words known, Diagnostics& diagnostics);

}  // namespace gridrun
