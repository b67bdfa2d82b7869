#include "ptx/arithmetic/syntax.hpp"

#include <algorithm>
#include <utility>

#include "ptx/arithmetic/arithmetic.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

template <class Value>
struct Named {
  std::string_view name;
  Value value;
};

template <class Value, std::size_t Count>
std::optional<Value> look_up(const std::array<Named<Value>, Count>& table, std::string_view name) {
  for (const auto& row : table) {
    if (row.name == name) return row.value;
  }
  return std::nullopt;
}

constexpr auto abbreviations = std::to_array<Named<std::string_view>>({
    {"BITS", "b16|b32|b64"},
    {"INTEGER", "u16|u32|u64|s16|s32|s64"},
    {"ANY_INTEGER", "u8|u16|u32|u64|s8|s16|s32|s64"},
    {"WORD", "u32|s32"},
    {"WORDS", "u32|s32|u64|s64"},
    {"DATA", "b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64"},
    {"F16", "f16|f16x2"},
    {"BF16", "bf16|bf16x2"},
    {"ROUND", "rn|rz|rm|rp"},
    {"ROUND_INTEGER", "rni|rzi|rmi|rpi"},
    {"ORDER", "eq|ne|lt|le|gt|ge"},
    {"UNSIGNED_ORDER", "eq|ne|lt|le|gt|ge|lo|ls|hi|hs"},
    {"FLOAT_ORDER", "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan"},
    {"LOGIC", "and|or|xor"},
});

constexpr Type unsigned_type(std::uint8_t width) { return {Kind::unsigned_integer, width}; }
constexpr Type signed_type(std::uint8_t width) { return {Kind::signed_integer, width}; }

constexpr auto named_types = std::to_array<Named<Type>>({
    {"pred", {Kind::predicate, 1}},
    {"b1", {Kind::bits, 1}},
    {"b16", {Kind::bits, 16}},
    {"b32", {Kind::bits, 32}},
    {"b64", {Kind::bits, 64}},
    {"u2", unsigned_type(2)},
    {"u4", unsigned_type(4)},
    {"u8", unsigned_type(8)},
    {"u16", unsigned_type(16)},
    {"u32", unsigned_type(32)},
    {"u64", unsigned_type(64)},
    {"s2", signed_type(2)},
    {"s4", signed_type(4)},
    {"s8", signed_type(8)},
    {"s16", signed_type(16)},
    {"s32", signed_type(32)},
    {"s64", signed_type(64)},
    {"u16x2", {Kind::unsigned_integer, 16, 2}},
    {"s16x2", {Kind::signed_integer, 16, 2}},
    {"e4m3", {Kind::floating, 8, 1, e4m3}},
    {"e5m2", {Kind::floating, 8, 1, e5m2}},
    {"e4m3x2", {Kind::floating, 8, 2, e4m3}},
    {"e5m2x2", {Kind::floating, 8, 2, e5m2}},
    {"f16", {Kind::floating, 16, 1, f16}},
    {"f16x2", {Kind::floating, 16, 2, f16}},
    {"bf16", {Kind::floating, 16, 1, bf16}},
    {"bf16x2", {Kind::floating, 16, 2, bf16}},
    {"tf32", {Kind::floating, 32, 1, tf32}},
    {"f32", {Kind::floating, 32, 1, f32}},
    {"f64", {Kind::floating, 64, 1, f64}},
});

constexpr auto roundings = std::to_array<Named<Rounding>>({
    {"rn", Rounding::nearest},
    {"rz", Rounding::zero},
    {"rm", Rounding::down},
    {"rp", Rounding::up},
    {"rna", Rounding::away},
});

constexpr auto comparisons = std::to_array<Named<int>>({
    {"eq", equal},
    {"ne", less | greater},
    {"lt", less},
    {"le", less | equal},
    {"gt", greater},
    {"ge", greater | equal},
    {"lo", less},
    {"ls", less | equal},
    {"hi", greater},
    {"hs", greater | equal},
    {"equ", unordered | equal},
    {"neu", unordered | less | greater},
    {"ltu", unordered | less},
    {"leu", unordered | less | equal},
    {"gtu", unordered | greater},
    {"geu", unordered | greater | equal},
    {"num", less | equal | greater},
    {"nan", unordered},
});

bool contains(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

OperandType operand_type(const Form& form, char letter) {
  if (letter == 'p' || letter == 'L') return {Kind::predicate, 1};
  if (letter == 'u') return {Kind::unsigned_integer, 32};
  if (letter == 's') return {Kind::signed_integer, 32};
  const Type& type = letter == 'w' ? form.type() : form.types.at(letter - '0');
  return {type.kind, static_cast<std::uint8_t>(type.width * (letter == 'w' ? 2 : type.count))};
}

}  // namespace

std::vector<std::string_view> split_words(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    words.push_back(text.substr(0, end));
  }
  return words;
}

std::optional<Type> type_named(std::string_view name) { return look_up(named_types, name); }

Pattern::Pattern(std::string_view text) {
  for (std::string_view group : split_words(text, ' ')) {
    const bool optional = group.ends_with('?');
    if (optional) group.remove_suffix(1);
    std::vector<std::string_view> words;
    for (const std::string_view word : split_words(group, '|')) {
      const auto expanded = split_words(look_up(abbreviations, word).value_or(word), '|');
      words.insert(words.end(), expanded.begin(), expanded.end());
    }
    const bool is_type = type_named(words[0]).has_value();
    groups_.push_back({std::move(words), optional, is_type});
  }
}

void Pattern::Match::add_fault(const std::string& text, int weight) {
  if (fault.empty()) fault = text;
  distance += weight;
}

void Pattern::place(std::string_view word, Match& match) const {
  const bool is_type = type_named(word).has_value();
  const auto has_word = [&](const Group& group) { return contains(group.words, word); };
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (!match.words[i].empty() || groups_[i].is_type != is_type) continue;
    if (!is_type && !has_word(groups_[i])) continue;
    match.words[i] = word;
    if (has_word(groups_[i])) return;
    break;
  }
  // A wrong type suggests another pattern altogether; a word too many does not.
  const int weight = std::ranges::any_of(groups_, has_word) ? 1 : 2;
  match.add_fault("." + std::string(word) + " is not supported here", is_type ? 8 : weight);
}

Pattern::Match Pattern::match(std::span<const std::string_view> words) const {
  Match result{std::vector<std::string_view>(groups_.size())};
  for (const std::string_view word : words) place(word, result);
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (groups_[i].optional || !result.words[i].empty()) continue;
    std::string fault = groups_[i].words.size() > 1 ? "it needs one of" : "it needs";
    for (const std::string_view word : groups_[i].words) fault.append(" .").append(word);
    result.add_fault(fault, 1);
  }
  return result;
}

std::vector<std::string> Pattern::names() const {
  std::vector<std::string> names(opcodes().begin(), opcodes().end());
  for (const Group& group : std::span(groups_).subspan(1)) {
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      if (group.optional) longer.push_back(name);
      for (const auto word : group.words) longer.push_back(name + "." + std::string(word));
    }
    names = std::move(longer);
  }
  return names;
}

std::optional<std::vector<std::string_view>> Matcher::match(const Pattern& pattern) {
  if (!contains(pattern.opcodes(), opcode())) return std::nullopt;
  Pattern::Match found = pattern.match(words_);
  if (found.fault.empty()) return std::move(found.words);
  if (found.distance < nearest_.distance) nearest_ = std::move(found);
  return std::nullopt;
}

void Matcher::fail() const { throw UnsupportedForm(std::string(name_) + ": " + nearest_.fault); }

Form decode_modifiers(std::span<const std::string_view> words) {
  Form form;
  std::size_t type_count = 0;
  for (std::string_view word : words.subspan(1)) {
    if (const auto type = type_named(word)) form.types.at(type_count++) = *type;
    if (const auto outcomes = look_up(comparisons, word)) form.comparison = *outcomes;
    const std::size_t flag = std::ranges::find(flag_names, word) - flag_names.begin();
    if (flag < flag_names.size()) form.flags |= std::uint64_t{1} << flag;
    const bool to_integer = word.ends_with('i');
    if (to_integer) word.remove_suffix(1);
    if (const auto rounding = look_up(roundings, word)) {
      form.rounding = *rounding;
      form.rounds_to_integer = to_integer;
    }
  }
  return form;
}

void set_operand_types(Form& form, std::string_view operands) {
  const bool has_logic = form.has("and") || form.has("or") || form.has("xor");
  if (operands.ends_with('L') && !has_logic) operands.remove_suffix(1);
  const auto sides = split_words(operands, '=');
  form.result_count = form.source_count = 0;
  for (const char c : sides[0]) form.results.at(form.result_count++) = operand_type(form, c);
  for (const char c : sides[1]) form.sources.at(form.source_count++) = operand_type(form, c);
}

}  // namespace gridrun::ptx::arithmetic
