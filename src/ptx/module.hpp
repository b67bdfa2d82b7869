// A PTX module loaded onto a device: its variables in memory, and its kernels decoded on demand.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "ptx/decode/kernel.hpp"
#include "ptx/memory.hpp"
#include "ptx/syntax/syntax.hpp"

namespace gridrun::ptx {

class Module {
 public:
  // `name` stands for the file in findings where the PTX has no line table. Throws PtxError.
  Module(std::string text, std::string name, Memory& memory);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  // Null if there is none of that (mangled) name.
  const Kernel* find_kernel(std::string_view name);
  [[nodiscard]] Allocation* find_variable(std::string_view name) const;
  // Gives every variable its initial value again.
  void reset_variables();

  [[nodiscard]] const syntax::Module& syntax() const { return syntax_; }
  [[nodiscard]] const syntax::Variable* find_declaration(std::string_view name) const;
  // Of a global or constant variable, or of a function.
  [[nodiscard]] std::optional<Address> address_of(std::string_view name) const;
  [[nodiscard]] const syntax::Function* function_at(Address address) const;
  // Whether a pointer might point to this function: its name is not only declared and called.
  [[nodiscard]] bool is_address_taken(std::string_view function) const;
  // For a variable that a function's body declares.
  Address address_of_static(const syntax::Variable& variable);

 private:
  Allocation& allocate(const syntax::Variable& variable);
  void initialise(const syntax::Variable& variable, Allocation& allocation) const;

  std::string text_;
  syntax::Module syntax_;
  Memory& memory_;
  std::unordered_map<std::string_view, const syntax::Variable*> declarations_;
  std::unordered_map<std::string_view, Allocation*> variables_;
  std::unordered_map<std::string_view, Address> functions_;
  std::map<const char*, Allocation*> statics_;  // by their names' places in the text
  std::map<Address, std::unique_ptr<Kernel>> kernels_;
};

// A name as the source spells it: "tile" for `_ZZ6matmulPfE4tile`, "scale" for `_Z5scalePfi`.
std::string source_name(std::string_view symbol);

}  // namespace gridrun::ptx
