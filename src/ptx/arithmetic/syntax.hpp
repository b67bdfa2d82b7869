// The patterns that say which modifiers an opcode takes, as the PTX manual's syntax lines do.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/arithmetic/form.hpp"

namespace gridrun::ptx::arithmetic {

std::vector<std::string_view> split_words(std::string_view text, char separator);

std::optional<Type> type_named(std::string_view name);

// An opcode and its groups of modifiers, as in "add rn|rz? ftz? f32". One word of each group must
// be given, unless the group ends in `?`. Types keep their order; other words may stand anywhere.
// A word in capitals stands for a common group: see `abbreviations`.
class Pattern {
 public:
  explicit Pattern(std::string_view text);

  struct Match {
    std::vector<std::string_view> words;  // one for each group; empty where it was left out
    std::string fault;                    // why it is no match, or empty
    int distance = 0;                     // how far it is from being one

    void add_fault(const std::string& text, int weight);
  };

  [[nodiscard]] Match match(std::span<const std::string_view> words) const;
  [[nodiscard]] std::span<const std::string_view> opcodes() const { return groups_[0].words; }
  // Every instruction that matches, with its words in the pattern's order.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  struct Group {
    std::vector<std::string_view> words;
    bool optional;
    bool is_type;
  };

  void place(std::string_view word, Match& match) const;

  std::vector<Group> groups_;
};

// Keeps the nearest miss among several patterns, to say what is wrong with an instruction.
class Matcher {
 public:
  explicit Matcher(std::string_view name) : name_(name), words_(split_words(name, '.')) {}

  [[nodiscard]] std::string_view opcode() const { return words_[0]; }
  // The words in the pattern's order, if they match it.
  std::optional<std::vector<std::string_view>> match(const Pattern& pattern);
  [[noreturn]] void fail() const;

 private:
  std::string_view name_;
  std::vector<std::string_view> words_;
  Pattern::Match nearest_{{}, "unknown opcode", 1 << 30};
};

// The meaning of each word after the opcode, but not yet the operands' types.
Form decode_modifiers(std::span<const std::string_view> words);

// `operands` is results, `=` and sources, a letter each: a digit is that type of the name, `w` is
// the first type twice as wide, `u` and `s` are u32 and s32, and `p` is a predicate. A last `L`
// is the predicate that comes with .and, .or or .xor.
void set_operand_types(Form& form, std::string_view operands);

}  // namespace gridrun::ptx::arithmetic
