// An instruction's name, taken apart. A modifier that nothing takes is an error, never ignored.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/syntax/syntax.hpp"

namespace gridrun::ptx {

class Modifiers {
 public:
  Modifiers() = default;
  explicit Modifiers(std::string_view name);

  [[nodiscard]] std::string_view opcode() const { return opcode_; }
  bool take(std::string_view word);
  // The one that is there, or nothing.
  std::string_view take_any(std::initializer_list<std::string_view> words);
  std::string_view require_any(std::initializer_list<std::string_view> words);
  Space take_space();  // the first, or generic
  syntax::Type require_type();
  unsigned take_vector_size();
  // Hints to the caches, which change no value. Returns whether one of them has an operand.
  bool take_cache_hints();
  // All that are left, joined by dots.
  std::string take_rest();
  void require_none_left() const;

 private:
  std::string_view name_;
  std::string_view opcode_;
  std::vector<std::string_view> words_;
};

}  // namespace gridrun::ptx
