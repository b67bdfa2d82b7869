// Turns a function's statements into instructions. Each instruction reads its own modifiers and
// operands through this class, which throws PtxError for whatever does not fit.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "ptx/decode/kernel.hpp"
#include "ptx/decode/modifiers.hpp"
#include "ptx/decode/names.hpp"

namespace gridrun::ptx {

// Never throws PtxError: what cannot be decoded is listed in Kernel::unsupported.
std::unique_ptr<Kernel> decode_kernel(Module& module, Address address);

inline constexpr syntax::Type predicate_type{'p', 1};
inline constexpr syntax::Type b32_type{'b', 32};
inline constexpr syntax::Type b64_type{'b', 64};

// [base + offset]
struct AddressOperand {
  Slot base;
  std::uint64_t offset = 0;
  Space space = Space::generic;  // never `param`, which is constant or local
};

class Decoder {
 public:
  Decoder(Linkage& linkage, Function& function)
      : linkage_(linkage), function_(function), names_(linkage, function) {}

  void decode(const syntax::Function& declaration);

  [[nodiscard]] const std::string& name() const { return statement_->name; }
  Modifiers& modifiers() { return modifiers_; }
  Names& names() { return names_; }
  Linkage& linkage() { return linkage_; }
  Kernel& kernel() { return linkage_.kernel; }

  // Operands are taken in order, and any that is left over is an error.
  const syntax::Operand& next();
  [[nodiscard]] const syntax::Operand* peek() const;
  [[nodiscard]] std::size_t operands_left() const;
  [[nodiscard]] std::span<const syntax::Operand> operands() const { return statement_->operands; }
  void skip_operands();
  // The `count` scalars of {a, b}, of a vector register, or of a scalar.
  std::vector<syntax::Operand> scalars(const syntax::Operand& operand, std::size_t count);

  // A slot of the type's own width, with instructions around this one to convert where needed.
  Slot source(const syntax::Operand& operand, syntax::Type type);
  Slot result(const syntax::Operand& operand, syntax::Type type);
  Slot next_source(syntax::Type type) { return source(next(), type); }
  Slot next_result(syntax::Type type) { return result(next(), type); }
  // `d` or `d|p`
  std::pair<Slot, Slot> next_results(syntax::Type first, syntax::Type second);
  std::uint64_t next_integer();
  AddressOperand next_address(Space space);
  Slot constant(std::uint64_t value, int bits);

  const Site& add_site(Site site, Space space);
  // Whether no other operand in the function has this name.
  [[nodiscard]] bool is_only_mention(const syntax::Operand& operand) const;

  // Adds an instruction under the guard of the one being decoded, to compute an operand of it.
  void add(std::unique_ptr<Instruction> instruction);

 private:
  void declare_parameters(const syntax::Function& declaration);
  void count_mentions(const syntax::Operand& operand);
  void decode_statement(const syntax::Statement& statement);
  void decode_instruction();
  void add_refusal(const std::exception& error, syntax::Position position);
  Slot named_source(const syntax::Operand& operand, syntax::Type type);
  Slot symbol_address(const Symbol& symbol, std::uint64_t offset, int bits);
  Slot converted(std::string_view instruction, Slot from, int bits);

  Linkage& linkage_;
  Function& function_;
  Names names_;
  bool in_kernel_ = false;
  const syntax::Statement* statement_ = nullptr;
  Modifiers modifiers_;
  std::size_t next_operand_ = 0;
  Slot guard_;
  const Site* site_ = nullptr;
  std::vector<std::unique_ptr<Instruction>> after_;
  std::deque<std::string> made_names_;
  std::unordered_map<std::string_view, unsigned> mentions_;
};

}  // namespace gridrun::ptx
