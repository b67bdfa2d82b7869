#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "base/shape.hpp"
#include "base/text.hpp"
#include "numeric/expression.hpp"

namespace gridrun {
namespace {

using Operator = Expression::Operator;

struct NamedOperator {
  std::string_view text;
  Operator op;
};

constexpr auto comparisons = std::to_array<NamedOperator>({{"<=", Operator::less_equal},
                                                           {">=", Operator::greater_equal},
                                                           {"==", Operator::equal},
                                                           {"!=", Operator::not_equal},
                                                           {"<", Operator::less},
                                                           {">", Operator::greater}});
constexpr auto sum_operators =
    std::to_array<NamedOperator>({{"+", Operator::add}, {"-", Operator::subtract}});
constexpr auto product_operators = std::to_array<NamedOperator>({{"*", Operator::multiply},
                                                                 {"//", Operator::floor_divide},
                                                                 {"/", Operator::divide},
                                                                 {"%", Operator::modulo}});
constexpr auto functions = std::to_array<NamedOperator>({{"min", Operator::min},
                                                         {"max", Operator::max},
                                                         {"ceil", Operator::ceil},
                                                         {"floor", Operator::floor},
                                                         {"abs", Operator::abs},
                                                         {"sqrt", Operator::sqrt},
                                                         {"exp", Operator::exp},
                                                         {"log", Operator::log},
                                                         {"tanh", Operator::tanh},
                                                         {"sin", Operator::sin},
                                                         {"cos", Operator::cos},
                                                         {"erf", Operator::erf}});
constexpr auto keywords =
    std::to_array<std::string_view>({"and", "or", "not", "if", "else", "inf", "nan"});

constexpr std::size_t max_expression_nesting = 64;
constexpr std::size_t max_expression_length = 4096;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_character(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

std::optional<Number> parse_literal(std::string_view token) {
  std::string digits;
  for (std::size_t i = 0; i < token.size(); ++i) {
    const bool separates =
        token[i] == '_' && i > 0 && i + 1 < token.size() && is_digit(token[i + 1]);
    if (!separates) digits += token[i];
  }
  const char* const end = digits.data() + digits.size();
  const bool hex = digits.starts_with("0x");
  if (hex || std::ranges::all_of(digits, is_digit)) {
    std::uint64_t value = 0;
    const auto [stop, error] = std::from_chars(&digits[hex ? 2 : 0], end, value, hex ? 16 : 10);
    if (error == std::errc::result_out_of_range) {
      throw BadInput(fmt::format("{} overflows a 64-bit integer", shortened(token, 40)));
    }
    return error == std::errc{} && stop == end ? std::optional(Number(value)) : std::nullopt;
  }
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error == std::errc::result_out_of_range) {
    throw BadInput(fmt::format("{} is out of f64's range", shortened(token, 40)));
  }
  return error == std::errc{} && stop == end ? std::optional(Number(value)) : std::nullopt;
}

}  // namespace

// Recursive descent, with one function for each of Python's precedence levels.
class ExpressionParser {
 public:
  explicit ExpressionParser(Expression& result) : result_(result), rest_(result.text_) {}

  void parse() {
    if (rest_.size() > max_expression_length) {
      throw BadInput(
          fmt::format("an expression is limited to {} characters", max_expression_length));
    }
    // Most are plain numbers, and a range makes a new one for each case.
    std::ranges::all_of(rest_, is_digit) ? atom() : conditional();
    if (!trim(rest_).empty()) unexpected();
  }

 private:
  using TermId = std::uint32_t;

  TermId add(Expression::Term term) {
    result_.terms_.push_back(std::move(term));
    return result_.terms_.size() - 1;
  }
  TermId add(Operator op, std::vector<TermId> operands) {
    return add({.op = op, .operands = std::move(operands)});
  }

  [[noreturn]] void unexpected() {
    rest_ = trim(rest_);
    const std::string whole = shortened(result_.text_, 60);
    if (rest_.empty()) {
      throw BadInput(whole.empty() ? "expected a number, but there is nothing"
                                   : fmt::format("the expression '{}' ends too early", whole));
    }
    std::string_view hint;
    if (rest_[0] == '^') hint = "; a power is written **";
    if (rest_[0] == ',') hint = "; write 1000 or 1_000, 1.5, or a list as [4, 8]";
    if (rest_[0] == '&' || rest_[0] == '|' || rest_[0] == '!') hint = "; write and, or, not";
    if (rest_[0] == '"' || rest_[0] == '\'') hint = "; an expression has only numbers and params";
    if (rest_[0] == '=') hint = "; equality is written ==";
    throw BadInput(fmt::format("unexpected '{}' in '{}'{}", shortened(rest_, 20), whole, hint));
  }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    const bool word_goes_on = is_name_character(token.back()) && rest_.size() > token.size() &&
                              is_name_character(rest_[token.size()]);
    if (!word_goes_on) rest_.remove_prefix(token.size());
    return !word_goes_on;
  }

  std::optional<Operator> take_one_of(std::span<const NamedOperator> choices) {
    for (const auto& [text, op] : choices) {
      if (take(text)) return op;
    }
    return std::nullopt;
  }

  void require(std::string_view token) {
    if (!take(token)) unexpected();
  }

  TermId nested(TermId (ExpressionParser::*rule)()) {
    if (++depth_ > max_expression_nesting) {
      throw BadInput(
          fmt::format("an expression is limited to a nesting of {}", max_expression_nesting));
    }
    const TermId term = (this->*rule)();
    --depth_;
    return term;
  }

  TermId conditional() {
    const TermId value = disjunction();
    if (!take("if")) return value;
    const TermId condition = disjunction();
    require("else");
    return add(Operator::choose, {condition, value, nested(&ExpressionParser::conditional)});
  }

  TermId disjunction() {
    TermId left = conjunction();
    while (take("or")) left = add(Operator::logical_or, {left, conjunction()});
    return left;
  }

  TermId conjunction() {
    TermId left = negation();
    while (take("and")) left = add(Operator::logical_and, {left, negation()});
    return left;
  }

  TermId negation() {
    if (!take("not")) return comparison();
    return add(Operator::logical_not, {nested(&ExpressionParser::negation)});
  }

  // In a chain, a < b <= c, each link names the next as its third operand, so that b is
  // evaluated once.
  TermId comparison() {
    const TermId left = sum();
    const std::optional<Operator> op = take_one_of(comparisons);
    return op ? comparison_link(*op, left) : left;
  }

  TermId comparison_link(Operator op, TermId left) {
    const TermId right = sum();
    const std::optional<Operator> next = take_one_of(comparisons);
    if (!next) return add(op, {left, right});
    return add(op, {left, right, comparison_link(*next, right)});
  }

  TermId sum() {
    TermId left = product();
    while (const auto op = take_one_of(sum_operators)) left = add(*op, {left, product()});
    return left;
  }

  TermId product() {
    TermId left = signed_factor();
    while (const auto op = take_one_of(product_operators)) left = add(*op, {left, signed_factor()});
    return left;
  }

  TermId signed_factor() {
    if (take("+")) return nested(&ExpressionParser::signed_factor);
    if (take("-")) {
      const TermId operand = nested(&ExpressionParser::signed_factor);
      Expression::Term& term = result_.terms_[operand];
      if (term.op != Operator::literal || !term.literal.is_integer()) {
        return add(Operator::negate, {operand});
      }
      term.literal = Number(-term.literal.integer());  // i64's least value has no positive twin
      return operand;
    }
    const TermId base = atom();
    if (!take("**")) return base;
    return add(Operator::power, {base, nested(&ExpressionParser::signed_factor)});
  }

  std::vector<TermId> list_until(std::string_view closer) {
    std::vector<TermId> items = {nested(&ExpressionParser::conditional)};
    while (take(",")) items.push_back(nested(&ExpressionParser::conditional));
    require(closer);
    return items;
  }

  std::string_view take_word(bool numeric) {
    std::size_t length = 0;
    for (; length < rest_.size(); ++length) {
      const char c = rest_[length];
      const bool exponent_sign = (c == '+' || c == '-') && length > 0 && !rest_.starts_with("0x") &&
                                 (rest_[length - 1] == 'e' || rest_[length - 1] == 'E');
      const bool belongs = is_name_character(c) || (numeric && (c == '.' || exponent_sign));
      if (!belongs) break;
    }
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return word;
  }

  TermId atom() {
    if (take("(")) {
      const TermId inner = nested(&ExpressionParser::conditional);
      require(")");
      return inner;
    }
    const bool numeric = !rest_.empty() && (is_digit(rest_[0]) || rest_[0] == '.');
    const std::string_view word = take_word(numeric);
    if (word.empty()) unexpected();
    const std::string lower = to_lower(word);
    if (lower == "inf" || lower == ".inf") return add({.literal = Number(HUGE_VAL)});
    if (lower == "nan" || lower == ".nan") {
      return add({.literal = Number(std::numeric_limits<double>::quiet_NaN())});
    }
    if (!numeric) return take("(") ? call(lower) : variable(word);
    const std::optional<Number> number = parse_literal(lower);
    if (!number) throw BadInput(fmt::format("'{}' is not a number", shortened(word, 40)));
    return add({.literal = *number});
  }

  TermId call(std::string_view name) {
    const auto* function = std::ranges::find(functions, name, &NamedOperator::text);
    if (function == functions.end()) {
      std::vector<std::string_view> known(functions.size());
      std::ranges::transform(functions, known.begin(), &NamedOperator::text);
      throw BadInput(fmt::format("unknown function '{}'{}", name, spelling_hint(name, known)));
    }
    std::vector<TermId> arguments = list_until(")");
    const bool takes_several = function->op == Operator::min || function->op == Operator::max;
    if (takes_several != (arguments.size() > 1)) {
      throw BadInput(
          fmt::format("{} takes {}", name, takes_several ? "two or more values" : "one value"));
    }
    return add(function->op, std::move(arguments));
  }

  TermId variable(std::string_view name) {
    std::vector<std::string>& names = result_.names_;
    const std::size_t slot = std::ranges::find(names, name) - names.begin();
    if (slot == names.size()) names.emplace_back(name);
    std::vector<TermId> index;
    while (take("[")) std::ranges::copy(list_until("]"), std::back_inserter(index));
    if (index.size() > max_axes) throw BadInput(fmt::format("the limit is {} axes", max_axes));
    const Operator op = index.empty() ? Operator::name : Operator::element;
    return add({.op = op, .slot = slot, .operands = std::move(index)});
  }

  Expression& result_;
  std::string_view rest_;
  std::size_t depth_ = 0;
};

Expression::Expression(std::string_view text) : text_(text) { ExpressionParser(*this).parse(); }

bool is_variable_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_name_character) &&
         std::ranges::count(keywords, to_lower(text)) == 0;
}

}  // namespace gridrun
