#include "compile/declarations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <span>

#include "base/text.hpp"

namespace gridrun {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_word_character(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::size_t token_length(std::string_view rest) {
  if (is_word_character(rest[0])) {
    const bool is_number = std::isdigit(static_cast<unsigned char>(rest[0])) != 0;
    const auto goes_on = [&](char next) {
      return is_word_character(next) || (is_number && (next == '\'' || next == '.'));
    };
    return std::ranges::find_if_not(rest, goes_on) - rest.begin();
  }
  if (rest[0] == '"' || rest[0] == '\'') {
    std::size_t end = 1;
    while (end < rest.size() && rest[end] != rest[0]) end += rest[end] == '\\' ? 2 : 1;
    return std::min(end + 1, rest.size());
  }
  if (rest.starts_with("<<<") || rest.starts_with("...")) return 3;
  return rest.starts_with("::") || rest.starts_with("&&") || rest.starts_with("<<") ? 2 : 1;
}

// Line markers say where text came from. The system's files are those with absolute paths.
std::vector<std::string_view> own_tokens(std::string_view preprocessed) {
  std::vector<std::string_view> tokens;
  bool is_own = true;
  for (std::string_view line : split(preprocessed, '\n')) {
    if (line.starts_with("# ")) {
      const std::string_view file = line.substr(line.find('"') + 1);
      is_own = file.find_first_of("/<(") != 0;
    }
    if (!is_own || line.starts_with('#')) continue;
    while (!(line = trim(line)).empty()) {
      tokens.push_back(line.substr(0, token_length(line)));
      line.remove_prefix(tokens.back().size());
    }
  }
  return tokens;
}

// Takes the bracket at the front, and returns what lies between it and its partner.
Tokens take_brackets(Tokens& rest) {
  const std::string_view open = rest.front();
  const std::string_view close =
      std::string_view(")}]>").substr(std::string_view("({[<").find(open), 1);
  std::size_t end = 1;
  for (int depth = 1; end < rest.size(); ++end) {
    depth += static_cast<int>(rest[end] == open) - static_cast<int>(rest[end] == close);
    if (depth == 0) break;
  }
  const Tokens inside = rest.subspan(1, end - 1);
  rest = rest.subspan(std::min(end + 1, rest.size()));
  return inside;
}

bool has(Tokens tokens, std::string_view token) { return std::ranges::count(tokens, token) > 0; }

Parameter make_parameter(Tokens tokens) {
  static constexpr auto keywords =
      words("const", "volatile", "unsigned", "signed", "long", "short", "int", "char", "float",
            "double", "bool", "class", "typename", "__restrict__", "__restrict");
  const Tokens named = {tokens.begin(), std::ranges::find(tokens, "[")};
  const bool has_name = named.size() > 1 && is_word_character(named.back()[0]) &&
                        !has(keywords, named.back()) && named[named.size() - 2] != "::";
  return {fmt::to_string(fmt::join(tokens, " ")), has_name ? std::string(named.back()) : ""};
}

std::vector<Parameter> read_parameters(Tokens rest) {
  std::vector<Parameter> parameters;
  if (rest.size() == 1 && rest[0] == "void") return parameters;
  while (!rest.empty()) {
    const Tokens start = rest;
    while (!rest.empty() && rest[0] != ",") {
      if (has(words("(", "{", "[", "<"), rest[0])) {
        take_brackets(rest);
      } else {
        rest = rest.subspan(1);
      }
    }
    const Tokens all = start.first(start.size() - rest.size());
    parameters.push_back(make_parameter({all.begin(), std::ranges::find(all, "=")}));
    if (!rest.empty()) rest = rest.subspan(1);
  }
  return parameters;
}

// `after` follows a mention of the parameter.
void note_use(Tokens before, Tokens after, Parameter& parameter) {
  const Tokens call = before.last(std::min<std::size_t>(before.size(), 3));
  const bool is_atomic =
      std::ranges::any_of(call, [](std::string_view token) { return token.starts_with("atomic"); });
  const bool is_element = after.size() > 1 && after[0] == "[";
  if (is_element) take_brackets(after);
  const bool is_assigned = after.size() > 1 && after[0] == "=" && after[1] != "=";
  const bool is_updated = is_atomic || (is_element && after.size() > 1 && after[1] == "=" &&
                                        has(words("+", "-", "*", "/", "|", "&", "^"), after[0]));
  const bool has_address_taken = !before.empty() && before.back() == "&";
  // A pointer that is passed on may be written through.
  parameter.is_written |= is_assigned || is_updated || !is_element || has_address_taken;
  parameter.is_read |= is_updated || (is_element && !is_assigned && !has_address_taken);
}

void read_body(Tokens body, Declaration& function) {
  function.launches = has(body, "<<<");
  function.uses_y = !std::ranges::search(body, words("threadIdx", ".", "y")).empty();
  for (std::size_t i = 0; i < body.size(); ++i) {
    const auto named = std::ranges::find(function.parameters, body[i], &Parameter::name);
    if (named != function.parameters.end()) note_use(body.first(i), body.subspan(i + 1), *named);
  }
}

// Takes one declaration of any kind, and returns it if it is a function that the host can name.
std::optional<Declaration> take_declaration(Tokens& rest) {
  Declaration found;
  std::vector<std::string_view> attributes;
  std::vector<std::string_view> head;  // before the parameters
  while (!rest.empty()) {
    const std::string_view token = rest[0];
    if (token == "{") {
      found.has_body = true;
      read_body(take_brackets(rest), found);
      break;
    }
    const std::string_view before = head.empty() ? "" : head.back();
    if (token == "<" && before == "template") {
      found.is_template = true;
      found.template_parameters = read_parameters(take_brackets(rest));
      head.pop_back();
    } else if (token != "(") {
      rest = rest.subspan(1);
      if (token == ";") break;
      head.push_back(token);
    } else if (const Tokens inside = take_brackets(rest); before == "__attribute__") {
      attributes.insert(attributes.end(), inside.begin(), inside.end());
      head.pop_back();
    } else if (found.name.empty() && head.size() > 1 && is_word_character(before[0]) &&
               head[head.size() - 2] != "::" && before != "decltype" && !has(head, "=") &&
               !has(head, "typedef") && !has(head, "operator")) {
      found.name = before;
      found.parameters = read_parameters(inside);
    }
  }
  found.is_kernel = has(attributes, "global");
  if (found.name.empty() || (has(attributes, "device") && !has(attributes, "host"))) {
    return std::nullopt;
  }
  return found;
}

// A definition replaces the declaration before it.
void add_declaration(Declaration found, std::vector<Declaration>& all) {
  std::erase_if(all, [&](const Declaration& earlier) {
    return found.has_body && !earlier.has_body && earlier.name == found.name &&
           earlier.namespaces == found.namespaces &&
           earlier.parameters.size() == found.parameters.size();
  });
  all.push_back(std::move(found));
}

}  // namespace

std::string Declaration::full_name() const {
  std::string text;
  for (const std::string& space : namespaces) text += space.empty() ? "" : space + "::";
  return text + name;
}

std::vector<Declaration> find_declarations(std::string_view preprocessed) {
  const std::vector<std::string_view> tokens = own_tokens(preprocessed);
  std::vector<Declaration> all;
  std::vector<std::optional<std::string>> scopes;  // nothing for extern "C" { }
  for (Tokens rest = tokens; !rest.empty();) {
    const Tokens head = {rest.begin(), std::ranges::find_first_of(rest, words("{", ";", "}"))};
    const std::string_view end = head.size() < rest.size() ? rest[head.size()] : "";
    if (end == "}") {
      if (!scopes.empty()) scopes.pop_back();
    } else if (end == "{" && has(head, "namespace")) {
      scopes.emplace_back(
          fmt::to_string(fmt::join(std::ranges::find(head, "namespace") + 1, head.end(), "")));
    } else if (end == "{" && head.size() == 2 && head[0] == "extern") {
      scopes.emplace_back();
    } else {
      std::optional<Declaration> found = take_declaration(rest);
      if (!found) continue;
      for (const auto& scope : scopes) {
        if (scope) found->namespaces.push_back(*scope);
      }
      add_declaration(std::move(*found), all);
      continue;
    }
    rest = rest.subspan(head.size() + 1);
  }
  return all;
}

std::vector<Declaration> declarations_named(const std::vector<Declaration>& all,
                                            std::string_view name) {
  const std::string_view plain = trim(name.substr(0, name.find('<')));
  std::vector<Declaration> exact;
  std::vector<Declaration> in_a_namespace;  // which a `using` may have opened
  for (const Declaration& declaration : all) {
    const std::string full = declaration.full_name();
    if (full == plain) exact.push_back(declaration);
    if (full.ends_with(fmt::format("::{}", plain))) in_a_namespace.push_back(declaration);
  }
  return exact.empty() ? in_a_namespace : exact;
}

}  // namespace gridrun
