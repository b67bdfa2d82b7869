#include "numeric/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <compare>

#include "base/shape.hpp"
#include "base/text.hpp"
#include "numeric/power.hpp"

namespace gridrun {
namespace {

std::partial_ordering order(const Number& left, const Number& right) {
  if (left.is_integer() && right.is_integer()) return left.integer() <=> right.integer();
  // An integer above 2^53 may round to the f64 that it is compared with.
  if (left.is_integer() != right.is_integer() && left.real() == right.real()) {
    return left.whole() <=> right.whole();
  }
  return left.real() <=> right.real();
}

// The remainder takes the divisor's sign, as in Python.
double real_modulo(double left, double right) {
  const double rest = std::fmod(left, right);
  if (rest == 0) return std::copysign(0.0, right);
  return (rest < 0) != (right < 0) ? rest + right : rest;
}

// Python's steps, which keep the quotient consistent with the remainder.
double real_floor_quotient(double left, double right) {
  if (right == 0) return left / right;
  const double rest = std::fmod(left, right);
  double quotient = (left - rest) / right;
  if (rest != 0 && (rest < 0) != (right < 0)) quotient -= 1;
  if (quotient == 0) return std::copysign(0.0, left / right);
  const double below = std::floor(quotient);
  return quotient - below > 0.5 ? below + 1 : below;
}

class Evaluation {
 public:
  Evaluation(const Expression& expression, const Variables& variables, IntegerRange range)
      : expression_(expression),
        variables_(variables),
        greatest_(range == IntegerRange::i64 ? INT64_MAX : Int128{1} << 64) {}

  [[nodiscard]] Number of(const Expression::Term& term) const {
    switch (term.op) {
      case literal:
        return term.literal.is_integer() ? checked(term.literal.integer()) : term.literal;
      case name: return variables_.value(term.slot);
      case element: return indexed(term);
      case choose: return operand(term, operand(term, 0).is_true() ? 1 : 2);
      case logical_and:
      case logical_or: {
        const Number left = operand(term, 0);
        return left.is_true() == (term.op == logical_or) ? left : operand(term, 1);
      }
      case min:
      case max: return extreme(term);
      default: break;
    }
    const Number left = operand(term, 0);
    if (term.operands.size() == 1) return unary(term.op, left);
    if (term.op >= less) return Number(chain_holds(term, left) ? 1 : 0);
    const Number right = operand(term, 1);
    const bool exact = left.is_integer() && right.is_integer() && term.op != divide &&
                       (term.op != power || right.integer() >= 0);
    return exact ? integer_arithmetic(term.op, left.integer(), right.integer())
                 : Number(real_arithmetic(term.op, left.real(), right.real()));
  }

 private:
  using Operator = Expression::Operator;
  using enum Expression::Operator;

  [[nodiscard]] Number operand(const Expression::Term& term, std::size_t which) const {
    return of(expression_.terms()[term.operands[which]]);
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw BadInput(fmt::format("'{}' {}", shortened(expression_.text(), 60), problem));
  }

  [[nodiscard]] Number checked(Int128 value) const {
    if (value < INT64_MIN || value > greatest_) fail("overflows a 64-bit integer");
    return Number(value);
  }

  [[nodiscard]] Int128 checked_product(Int128 left, Int128 right) const {
    Int128 product = 0;
    if (__builtin_mul_overflow(left, right, &product)) fail("overflows a 64-bit integer");
    return checked(product).integer();
  }

  [[nodiscard]] Number indexed(const Expression::Term& term) const {
    std::array<Int128, max_axes> index{};
    for (std::size_t axis = 0; axis < term.operands.size(); ++axis) {
      const std::optional<Int128> whole = operand(term, axis).whole();
      if (!whole) fail("has an index that is not whole; use // or ceil");
      index[axis] = *whole;
    }
    return variables_.element(term.slot, std::span(index).first(term.operands.size()));
  }

  [[nodiscard]] Number extreme(const Expression::Term& term) const {
    Number best = operand(term, 0);
    for (std::size_t which = 1; which < term.operands.size(); ++which) {
      const Number next = operand(term, which);
      if (term.op == min ? order(next, best) < 0 : order(next, best) > 0) best = next;
    }
    return best;
  }

  [[nodiscard]] bool chain_holds(const Expression::Term& link, const Number& left) const {
    const Number right = operand(link, 1);
    const std::partial_ordering ordering = order(left, right);
    const std::array holds = {std::is_lt(ordering), std::is_lteq(ordering),
                              std::is_gt(ordering), std::is_gteq(ordering),
                              std::is_eq(ordering), std::is_neq(ordering)};
    if (!holds[static_cast<int>(link.op) - static_cast<int>(less)]) return false;
    return link.operands.size() == 2 || chain_holds(expression_.terms()[link.operands[2]], right);
  }

  [[nodiscard]] Number unary(Operator op, const Number& value) const {
    const double real = value.real();
    switch (op) {
      case logical_not: return Number(value.is_true() ? 0 : 1);
      case negate: return value.is_integer() ? checked(-value.integer()) : Number(-real);
      case abs:
        return value.is_integer() ? checked(std::max(value.integer(), -value.integer()))
                                  : Number(std::abs(real));
      case ceil:
      case floor: {
        if (value.is_integer()) return value;
        const double whole = op == ceil ? std::ceil(real) : std::floor(real);
        return std::abs(whole) < 0x1p63 ? Number(static_cast<std::int64_t>(whole)) : Number(whole);
      }
      case sqrt: return Number(std::sqrt(real));
      case exp: return Number(std::exp(real));
      case log: return Number(std::log(real));
      case tanh: return Number(std::tanh(real));
      case sin: return Number(std::sin(real));
      case cos: return Number(std::cos(real));
      default: return Number(std::erf(real));
    }
  }

  [[nodiscard]] Number integer_arithmetic(Operator op, Int128 left, Int128 right) const {
    if (op == add) return checked(left + right);
    if (op == subtract) return checked(left - right);
    if (op == multiply) return Number(checked_product(left, right));
    if (op == power) {
      Int128 result = 1;
      for (; right > 0; right >>= 1) {
        if (right % 2 == 1) result = checked_product(left, result);
        if (right > 1) left = checked_product(left, left);
      }
      return Number(result);
    }
    if (right == 0) fail("divides by zero");
    Int128 quotient = left / right;
    if (quotient * right != left && (left < 0) != (right < 0)) --quotient;
    return checked(op == floor_divide ? quotient : left - (quotient * right));
  }

  static double real_arithmetic(Operator op, double left, double right) {
    switch (op) {
      case add: return left + right;
      case subtract: return left - right;
      case multiply: return left * right;
      case divide: return left / right;
      case modulo: return real_modulo(left, right);
      case floor_divide: return real_floor_quotient(left, right);
      default: return portable_power(left, right);
    }
  }

  const Expression& expression_;
  const Variables& variables_;
  Int128 greatest_;
};

}  // namespace

Number Variables::element(std::size_t /*slot*/, std::span<const Int128> /*index*/) const {
  throw BadInput("only the inputs in an 'expect' formula can be indexed");
}

bool Expression::calls_libm() const {
  return std::ranges::any_of(terms_, [](const Term& term) { return term.op >= Operator::exp; });
}

Number Expression::evaluate(const Variables& variables, IntegerRange range) const {
  return Evaluation(*this, variables, range).of(terms_.back());
}

}  // namespace gridrun
