#include "ptx/syntax/declarations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

namespace gridrun::ptx::syntax {
namespace {

constexpr std::uint64_t largest_variable = std::uint64_t{1} << 35;
constexpr std::uint64_t largest_initial_value = std::uint64_t{1} << 28;
constexpr std::size_t most_dimensions = 16;

constexpr std::array<std::pair<std::string_view, Type>, 21> type_names{{
    {"b8", {'b', 8}},      {"b16", {'b', 16}},    {"b32", {'b', 32}},  {"b64", {'b', 64}},
    {"b128", {'b', 128}},  {"u8", {'u', 8}},      {"u16", {'u', 16}},  {"u32", {'u', 32}},
    {"u64", {'u', 64}},    {"s8", {'s', 8}},      {"s16", {'s', 16}},  {"s32", {'s', 32}},
    {"s64", {'s', 64}},    {"f32", {'f', 32}},    {"f64", {'f', 64}},  {"f16", {'b', 16}},
    {"f16x2", {'b', 32}},  {"bf16x2", {'b', 32}}, {"bf16", {'b', 16}}, {"pred", {'p', 1}},
    {"texref", {'b', 64}},
}};

constexpr std::array<std::pair<std::string_view, Space>, 10> space_names{{
    {"global", Space::global},
    {"const", Space::constant},
    {"shared", Space::shared},
    {"shared::cta", Space::shared},
    {"shared::cluster", Space::shared},  // a block is a cluster of one
    {"local", Space::local},
    {"param", Space::param},
    {"param::entry", Space::param},
    {"param::func", Space::param},
    {"reg", Space::reg},
}};

template <class Value, std::size_t count>
std::optional<Value> find_named(const std::array<std::pair<std::string_view, Value>, count>& table,
                                std::string_view name) {
  for (const auto& [known, value] : table) {
    if (known == name) return value;
  }
  return std::nullopt;
}

std::uint64_t take_alignment(Tokens& tokens) {
  const std::uint64_t alignment = tokens.take_integer();
  if (!std::has_single_bit(alignment) || alignment > 65536) {
    tokens.fail("an alignment must be a power of two, up to 65536");
  }
  return alignment;
}

// What comes before the names: `.shared .align 4 .b8`.
Variable take_prefix(Tokens& tokens) {
  Variable variable;
  variable.space = find_space(tokens.take().substr(1)).value_or(Space::reg);
  bool of_pointee = false;  // after `.ptr`, a space and an alignment describe what is pointed to
  while (tokens.kind() == Tokens::Kind::directive) {
    const std::string_view word = tokens.peek().substr(1);
    if (tokens.accept(".align")) {
      const std::uint64_t alignment = take_alignment(tokens);
      if (!of_pointee) variable.alignment = alignment;
    } else if (tokens.accept(".attribute")) {
      tokens.expect("(");
      tokens.expect(".managed");
      tokens.expect(")");
      variable.managed = true;
    } else if (tokens.accept(".v2") || tokens.accept(".v4")) {
      variable.vector_size = word[1] - '0';
    } else if (tokens.accept(".ptr") ||
               (of_pointee && find_space(word) && tokens.accept(tokens.peek()))) {
      of_pointee = true;
    } else if (const auto type = find_type(word)) {
      variable.type = *type;
      tokens.take();
    } else {
      break;
    }
  }
  if (variable.type.bits == 0) tokens.fail_expecting("a type");
  variable.bytes = std::uint64_t{variable.type.bytes()} * variable.vector_size;
  variable.alignment = std::max(variable.alignment, variable.bytes);
  return variable;
}

// `x`, `generic(x)+4`. Global and constant addresses are their own generic ones.
Relocation take_symbol(Tokens& tokens, std::uint64_t offset, unsigned bytes) {
  const bool generic = tokens.accept("generic") && tokens.accept("(");
  Relocation relocation{offset, tokens.expect(Tokens::Kind::word, "a name"), 0, 0, bytes};
  if (generic) tokens.expect(")");
  if (tokens.peek() == "+") relocation.addend = tokens.take_integer();
  return relocation;
}

void take_element(Tokens& tokens, Variable& variable, std::uint64_t offset) {
  const unsigned bytes = std::min(variable.type.bytes(), 8U);
  if (offset > largest_initial_value) tokens.fail("an initial value is limited to 256 MiB");
  variable.initial.resize(std::max<std::uint64_t>(variable.initial.size(), offset + bytes));
  if (!tokens.at_constant()) {
    variable.relocations.push_back(take_symbol(tokens, offset, bytes));
    return;
  }
  std::uint64_t bits = literal_bits(tokens.take_constant(), variable.type);
  if (tokens.accept("(")) {  // 0xFF00(x) is the second byte of x
    const unsigned byte = std::countr_zero(bits) / 8 % 8;
    bits = 0;
    if (tokens.at_constant()) {
      bits = (tokens.take_integer() >> (8 * byte)) & 0xFF;
    } else {
      variable.relocations.push_back(take_symbol(tokens, offset, 1));
      variable.relocations.back().first_byte = byte;
    }
    tokens.expect(")");
  }
  std::memcpy(&variable.initial[offset], &bits, bytes);
}

// `strides` has the bytes between the items of each level of braces. Returns the bytes covered.
std::uint64_t take_initial_value(Tokens& tokens, Variable& variable, std::uint64_t offset,
                                 std::span<const std::uint64_t> strides) {
  if (strides.empty() || !tokens.accept("{")) {
    take_element(tokens, variable, offset);
    return variable.type.bytes();
  }
  std::uint64_t covered = 0;
  do {
    const bool nested = tokens.peek() == "{";
    take_initial_value(tokens, variable, offset + covered, strides.subspan(1));
    covered += nested ? strides[0] : variable.type.bytes();
  } while (tokens.accept(","));
  tokens.expect("}");
  return covered;
}

Variable take_declarator(Tokens& tokens, Variable variable) {
  variable.name = tokens.expect(Tokens::Kind::word, "a name");
  if (tokens.accept("<")) {
    variable.numbered = tokens.take_integer();
    tokens.expect(">");
  }
  std::vector<std::uint64_t> extents;
  while (tokens.accept("[")) {
    if (extents.size() == most_dimensions) tokens.fail("an array has too many dimensions");
    extents.push_back(tokens.peek() == "]" ? 0 : tokens.take_integer());
    tokens.expect("]");
  }
  std::vector<std::uint64_t> strides;
  if (variable.vector_size > 1) strides.push_back(variable.type.bytes());
  for (; !extents.empty(); extents.pop_back()) {
    strides.insert(strides.begin(), variable.bytes);
    if (__builtin_mul_overflow(variable.bytes, extents.back(), &variable.bytes) ||
        variable.bytes > largest_variable) {
      tokens.fail(fmt::format("'{}' is larger than 32 GiB", variable.name));
    }
  }
  if (tokens.accept("=")) {
    const std::uint64_t covered = take_initial_value(tokens, variable, 0, strides);
    if (variable.bytes == 0) variable.bytes = std::min(covered, largest_variable);
    if (variable.initial.size() > variable.bytes) {
      tokens.fail(fmt::format("'{}' has more initial values than elements", variable.name));
    }
  }
  return variable;
}

}  // namespace

std::optional<Type> find_type(std::string_view word) { return find_named(type_names, word); }

std::optional<Space> find_space(std::string_view word) { return find_named(space_names, word); }

std::uint64_t literal_bits(const Operand& literal, Type type) {
  if (literal.kind == Operand::Kind::integer && type.kind != 'f') return literal.bits;
  // ptxas does not widen a 0f literal: it takes its bits.
  if (literal.kind == Operand::Kind::f32 && type.bits >= 32) return literal.bits;
  const double value = literal.kind == Operand::Kind::integer
                           ? static_cast<double>(static_cast<std::int64_t>(literal.bits))
                           : std::bit_cast<double>(literal.bits);
  if (type.bits == 64) return std::bit_cast<std::uint64_t>(value);
  if (type.bits != 32) throw PtxError("a floating-point literal needs an operand of 32 or 64 bits");
  return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

bool at_declaration(const Tokens& tokens) {
  return tokens.kind() == Tokens::Kind::directive && find_space(tokens.peek().substr(1));
}

std::vector<Variable> take_declaration(Tokens& tokens) {
  const Variable prefix = take_prefix(tokens);
  std::vector<Variable> variables;
  do {
    variables.push_back(take_declarator(tokens, prefix));
  } while (tokens.accept(","));
  tokens.expect(";");
  return variables;
}

std::vector<Variable> take_parameters(Tokens& tokens) {
  std::vector<Variable> parameters;
  tokens.expect("(");
  while (!tokens.accept(")")) {
    if (!parameters.empty()) tokens.expect(",");
    if (tokens.peek() != ".param" && tokens.peek() != ".reg") tokens.fail_expecting("a parameter");
    parameters.push_back(take_declarator(tokens, take_prefix(tokens)));
  }
  return parameters;
}

}  // namespace gridrun::ptx::syntax
