// The expression language of job files.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "numeric/number.hpp"

namespace gridrun {

// What an expression's names stand for. A `slot` is a position in Expression::names().
class Variables {
 public:
  virtual ~Variables() = default;
  [[nodiscard]] virtual Number value(std::size_t slot) const = 0;
  // `name[i, j]`
  [[nodiscard]] virtual Number element(std::size_t slot, std::span<const Int128> index) const;
};

// Integers are i64, but a seed and `uniform`'s excluded bound need to reach 2^64.
enum class IntegerRange : std::uint8_t { i64, up_to_2_64 };

// Python's arithmetic over i64 and unfused f64. All errors are BadInput.
class Expression {
 public:
  enum class Operator : std::uint8_t {
    literal,
    name,
    element,
    negate,
    logical_not,
    logical_and,
    logical_or,
    choose,
    add,
    subtract,
    multiply,
    divide,
    floor_divide,
    modulo,
    power,
    less,
    less_equal,
    greater,
    greater_equal,
    equal,
    not_equal,
    min,
    max,
    ceil,
    floor,
    abs,
    sqrt,
    exp,
    log,
    tanh,
    sin,
    cos,
    erf,
  };

  struct Term {
    Operator op = Operator::literal;
    Number literal;
    std::size_t slot = 0;
    std::vector<std::uint32_t> operands;  // earlier terms
  };

  explicit Expression(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  // The last one is the whole expression.
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  // Whether it calls exp, log, tanh, sin, cos or erf, whose last bit depends on the C library.
  [[nodiscard]] bool calls_libm() const;

  [[nodiscard]] Number evaluate(const Variables& variables,
                                IntegerRange range = IntegerRange::i64) const;

 private:
  friend class ExpressionParser;

  std::string text_;
  std::vector<std::string> names_;
  std::vector<Term> terms_;
};

// Whether an expression could refer to something called this.
bool is_variable_name(std::string_view text);

}  // namespace gridrun
