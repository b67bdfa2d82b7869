// PTX's words, numbers and signs, and its constant expressions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ptx/syntax/syntax.hpp"

namespace gridrun::ptx::syntax {

class Tokens {
 public:
  enum class Kind : std::uint8_t { end, word, directive, number, string, sign };

  Tokens(std::string_view text, int first_line);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] int line() const { return token_line_; }

  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string_view expect(Kind kind, std::string_view what);
  // Passes a whole {...}, and returns it.
  std::string_view take_block();

  [[nodiscard]] bool at_constant() const;
  // An integer expression, or a floating-point literal with its sign.
  Operand take_constant();
  std::uint64_t take_integer();

  [[noreturn]] void fail(const std::string& message) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  void advance();
  void skip_blanks();
  [[nodiscard]] std::size_t word_end(std::size_t from, bool with_dots) const;
  Operand take_literal();
  Operand take_unary(int depth);
  Operand take_binary(int lowest, int depth);

  std::string_view text_;
  std::size_t next_ = 0;
  int line_;
  std::string_view token_;
  Kind kind_ = Kind::end;
  int token_line_ = 0;
};

}  // namespace gridrun::ptx::syntax
