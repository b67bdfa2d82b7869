#include "ptx/syntax/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "base/text.hpp"

namespace gridrun::ptx::syntax {
namespace {

constexpr int deepest_expression = 64;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         c == '%';
}

struct BinaryOperator {
  std::string_view sign;
  int precedence;
  std::uint64_t (*apply)(std::uint64_t, std::uint64_t);
};

std::uint64_t signed_quotient(std::uint64_t a, std::uint64_t b) {
  if (b == ~std::uint64_t{0}) return -a;
  return static_cast<std::int64_t>(a) / static_cast<std::int64_t>(b);
}

constexpr std::array<BinaryOperator, 10> binary_operators{{
    {"|", 1, [](std::uint64_t a, std::uint64_t b) { return a | b; }},
    {"^", 2, [](std::uint64_t a, std::uint64_t b) { return a ^ b; }},
    {"&", 3, [](std::uint64_t a, std::uint64_t b) { return a & b; }},
    {"<<", 4, [](std::uint64_t a, std::uint64_t b) { return a << (b & 63); }},
    {">>", 4,
     [](std::uint64_t a, std::uint64_t b) -> std::uint64_t {
       return static_cast<std::int64_t>(a) >> (b & 63);
     }},
    {"+", 5, [](std::uint64_t a, std::uint64_t b) { return a + b; }},
    {"-", 5, [](std::uint64_t a, std::uint64_t b) { return a - b; }},
    {"*", 6, [](std::uint64_t a, std::uint64_t b) { return a * b; }},
    {"/", 6, signed_quotient},
    {"%", 6, [](std::uint64_t a, std::uint64_t b) { return a % b; }},
}};

Operand literal_of(Operand::Kind kind, std::uint64_t bits) { return {.kind = kind, .bits = bits}; }

template <class Number, class... Base>
bool read_whole(std::string_view digits, Number& value, Base... base) {
  const char* last = std::to_address(digits.end());
  const auto [end, error] = std::from_chars(std::to_address(digits.begin()), last, value, base...);
  return error == std::errc() && end == last;
}

}  // namespace

Tokens::Tokens(std::string_view text, int first_line) : text_(text), line_(first_line) {
  advance();
}

void Tokens::skip_blanks() {
  while (next_ < text_.size()) {
    const std::string_view rest = text_.substr(next_);
    std::size_t length = 1;
    if (rest.starts_with("//") || rest[0] == '#') {
      length = std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      length = rest.find("*/", 2);
      if (length == std::string_view::npos) throw PtxError("this comment is not closed", line_);
      length += 2;
    } else if (static_cast<unsigned char>(rest[0]) > ' ') {
      return;
    }
    line_ += static_cast<int>(std::ranges::count(rest.substr(0, length), '\n'));
    next_ += length;
  }
}

std::size_t Tokens::word_end(std::size_t from, bool with_dots) const {
  while (from < text_.size()) {
    if (is_word_character(text_[from]) || (with_dots && text_[from] == '.')) {
      ++from;
    } else if (text_.substr(from).starts_with("::")) {
      from += 2;
    } else {
      break;
    }
  }
  return from;
}

void Tokens::advance() {
  skip_blanks();
  token_line_ = line_;
  const std::string_view rest = text_.substr(next_);
  std::size_t end = next_ + 1;
  if (rest.empty()) {
    kind_ = Kind::end;
    end = next_;
  } else if (is_digit(rest[0])) {
    kind_ = Kind::number;
    end = word_end(next_, true);
    const std::string_view digits = text_.substr(next_, end - next_);
    const bool exponent_follows = digits.find_first_not_of("0123456789.") + 1 == digits.size() &&
                                  (digits.back() == 'e' || digits.back() == 'E');
    if (exponent_follows && end < text_.size()) end = word_end(end + 1, false);
  } else if (rest[0] == '.') {
    kind_ = Kind::directive;
    end = word_end(end, false);
  } else if (rest[0] == '"') {
    kind_ = Kind::string;
    end = text_.find_first_of("\"\n", end);
    if (end == std::string_view::npos || text_[end] != '"') fail("this string is not closed");
    ++end;
  } else if (is_word_character(rest[0]) && !rest.starts_with("% ")) {
    kind_ = Kind::word;
    end = word_end(next_, true);
  } else {
    kind_ = Kind::sign;
    if (rest.starts_with("<<") || rest.starts_with(">>")) ++end;
  }
  token_ = text_.substr(next_, end - next_);
  next_ = end;
}

std::string_view Tokens::take() {
  if (kind_ == Kind::end) fail("the text ends too soon");
  const std::string_view taken = token_;
  advance();
  return taken;
}

bool Tokens::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) fail_expecting(fmt::format("'{}'", token));
}

std::string_view Tokens::expect(Kind kind, std::string_view what) {
  if (kind_ != kind) fail_expecting(what);
  return take();
}

std::string_view Tokens::take_block() {
  const std::size_t first = next_ - token_.size();
  const int first_line = token_line_;
  expect("{");
  for (int depth = 1; kind_ != Kind::end; advance()) {
    if (token_ == "{") ++depth;
    if (token_ == "}" && --depth == 0) {
      const std::string_view block = text_.substr(first, next_ - first);
      advance();
      return block;
    }
  }
  throw PtxError("this '{' is not closed", first_line);
}

bool Tokens::at_constant() const {
  return kind_ == Kind::number || token_ == "-" || token_ == "+" || token_ == "~" ||
         token_ == "(" || token_ == "WARP_SZ";
}

Operand Tokens::take_literal() {
  if (accept("WARP_SZ")) return literal_of(Operand::Kind::integer, 32);
  if (kind_ != Kind::number) fail_expecting("a number");
  std::string_view digits = token_;
  const std::string prefix = to_lower(digits.substr(0, 2));
  Operand literal = literal_of(Operand::Kind::integer, 0);
  bool valid = false;
  if (prefix == "0f" || prefix == "0d") {
    literal.kind = prefix == "0f" ? Operand::Kind::f32 : Operand::Kind::f64;
    valid = digits.size() == (prefix == "0f" ? 10U : 18U) &&
            read_whole(digits.substr(2), literal.bits, 16);
  } else if (prefix != "0x" && digits.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    valid = read_whole(digits, value);
    literal = literal_of(Operand::Kind::f64, std::bit_cast<std::uint64_t>(value));
  } else {
    if (digits.ends_with('U')) digits.remove_suffix(1);
    int base = digits[0] == '0' ? 8 : 10;
    if (prefix == "0x" || prefix == "0b") {
      base = prefix == "0x" ? 16 : 2;
      digits.remove_prefix(2);
    }
    valid = read_whole(digits, literal.bits, base);
  }
  if (!valid) fail(fmt::format("'{}' is not a number", shortened(token_, 40)));
  advance();
  return literal;
}

Operand Tokens::take_unary(int depth) {
  if (depth > deepest_expression) fail("this expression is nested too deeply");
  if (accept("+")) return take_unary(depth + 1);
  if (accept("(")) {
    Operand inner = take_binary(1, depth + 1);
    expect(")");
    return inner;
  }
  if (accept("~")) return literal_of(Operand::Kind::integer, ~take_unary(depth + 1).bits);
  if (!accept("-")) return take_literal();
  Operand value = take_unary(depth + 1);
  if (value.kind == Operand::Kind::integer) {
    value.bits = -value.bits;
  } else {
    value.bits ^= std::uint64_t{1} << (value.kind == Operand::Kind::f32 ? 31 : 63);
  }
  return value;
}

Operand Tokens::take_binary(int lowest, int depth) {
  Operand left = take_unary(depth);
  while (kind_ == Kind::sign) {
    const auto* found = std::ranges::find(binary_operators, token_, &BinaryOperator::sign);
    if (found == binary_operators.end() || found->precedence < lowest) break;
    advance();
    const Operand right = take_binary(found->precedence + 1, depth + 1);
    if (left.kind != Operand::Kind::integer || right.kind != Operand::Kind::integer) {
      fail("only integers can be combined in a constant");
    }
    if (right.bits == 0 && (found->sign == "/" || found->sign == "%")) fail("division by zero");
    left.bits = found->apply(left.bits, right.bits);
  }
  return left;
}

Operand Tokens::take_constant() { return take_binary(1, 0); }

std::uint64_t Tokens::take_integer() {
  const Operand value = take_constant();
  if (value.kind != Operand::Kind::integer) fail("expected an integer");
  return value.bits;
}

void Tokens::fail(const std::string& message) const { throw PtxError(message, token_line_); }

void Tokens::fail_expecting(std::string_view what) const {
  if (kind_ == Kind::end) fail(fmt::format("expected {}, but the text ends", what));
  fail(fmt::format("expected {}, not '{}'", what, printable(shortened(token_, 40))));
}

}  // namespace gridrun::ptx::syntax
