#include "numeric/expression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <array>
#include <bit>

#include "support/picks.hpp"

namespace gridrun::test {
namespace {

using Operator = Expression::Operator;

// Python's levels of precedence, loosest first.
enum Level : std::uint8_t {
  choice,
  either,
  both,
  denial,
  comparison,
  sum,
  product,
  sign,
  power,
  atom
};

// Each {} is an operand, which needs brackets if it binds more loosely than its level here.
struct Syntax {
  Operator op;
  Level level;
  std::string_view pattern;
  std::vector<Level> operands;
};

const Syntax& pick_syntax() {
  static const auto all = std::to_array<Syntax>({
      {Operator::choose, choice, "{1} if {0} else {2}", {either, either, choice}},
      {Operator::logical_or, either, "{} or {}", {either, both}},
      {Operator::logical_and, both, "{} and {}", {both, denial}},
      {Operator::logical_not, denial, "not {}", {denial}},
      {Operator::less, comparison, "{}<{}", {sum, sum}},
      {Operator::less_equal, comparison, "{} <= {}", {sum, sum}},
      {Operator::greater, comparison, "{} > {}", {sum, sum}},
      {Operator::greater_equal, comparison, "{}>={}", {sum, sum}},
      {Operator::equal, comparison, "{}=={}", {sum, sum}},
      {Operator::not_equal, comparison, "{} != {}", {sum, sum}},
      {Operator::add, sum, "{}+{}", {sum, product}},
      {Operator::subtract, sum, "{}-{}", {sum, product}},
      {Operator::multiply, product, "{}*{}", {product, sign}},
      {Operator::divide, product, "{} / {}", {product, sign}},
      {Operator::floor_divide, product, "{}//{}", {product, sign}},
      {Operator::modulo, product, "{} % {}", {product, sign}},
      {Operator::negate, sign, "-{}", {sign}},
      {Operator::power, power, "{}**{}", {atom, sign}},
      {Operator::min, atom, "min({}, {})", {choice, choice}},
      {Operator::max, atom, "max ( {},{},{} )", {choice, choice, choice}},
      {Operator::ceil, atom, "ceil({})", {choice}},
      {Operator::element, atom, "x[{}, {}]", {choice, choice}},
  });
  return all.at(pick_between(0, all.size() - 1));
}

std::string tree_text(Operator op, const std::vector<std::string>& operands) {
  return fmt::format("({} {})", static_cast<int>(op), fmt::join(operands, " "));
}

struct WrittenExpression {
  std::string text;
  std::string tree;
};

// With no bracket that Python could do without.
WrittenExpression pick_expression(std::uint64_t depth, Level least) {
  if (depth == 0) {
    // The names begin like keywords, or end like the start of an exponent.
    const std::string leaf =
        pick_one_of({"n", "note", "order", "iff", "info", "e", "0.5", "2e-05"});
    return {leaf, leaf};
  }
  const Syntax& syntax = pick_syntax();
  std::array<std::string, 3> texts;
  std::vector<std::string> trees;
  for (const Level level : syntax.operands) {
    const WrittenExpression operand = pick_expression(pick_between(0, depth - 1), level);
    texts.at(trees.size()) = operand.text;
    trees.push_back(operand.tree);
  }
  const std::string text = fmt::format(fmt::runtime(syntax.pattern), texts[0], texts[1], texts[2]);
  return {syntax.level < least ? "(" + text + ")" : text, tree_text(syntax.op, trees)};
}

std::string parsed_tree(const Expression& expression, const Expression::Term& term) {
  if (term.op == Operator::literal) return to_string(term.literal);
  if (term.op == Operator::name) return expression.names()[term.slot];
  std::vector<std::string> operands;
  operands.reserve(term.operands.size());
  for (const std::uint32_t operand : term.operands) {
    operands.push_back(parsed_tree(expression, expression.terms()[operand]));
  }
  return tree_text(term.op, operands);
}

Number read_back(const Number& number) {
  struct NoVariables : Variables {
    [[nodiscard]] Number value(std::size_t) const override { throw BadInput("a name is read"); }
  };
  return Expression(to_string(number)).evaluate(NoVariables(), IntegerRange::up_to_2_64);
}

TEST(Expression, AnyTreeReadsBack) {
  EXPECT_TRUE(rc::check([] {
    const WrittenExpression written = pick_expression(5, choice);
    RC_LOG(written.text);
    const Expression expression(written.text);
    RC_ASSERT(parsed_tree(expression, expression.terms().back()) == written.tree);
  }));
}

TEST(Expression, AnyNumberReadsBack) {
  EXPECT_TRUE(rc::check([] {
    const std::uint64_t bits = pick_between(0, UINT32_MAX) << 32U | pick_between(0, UINT32_MAX);
    for (const Number whole : {Number(bits), Number(static_cast<std::int64_t>(bits))}) {
      RC_ASSERT(to_string(read_back(whole)) == to_string(whole));
    }
    const auto real = std::bit_cast<double>(bits);
    RC_PRE(!std::isnan(real));
    RC_ASSERT(read_back(Number(real)).real() == real);
  }));
}

}  // namespace
}  // namespace gridrun::test
