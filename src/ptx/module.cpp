#include "ptx/module.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <cstring>

#include "ptx/decode/decoder.hpp"

namespace gridrun::ptx {
namespace {

constexpr std::uint64_t function_spacing = 16;

}  // namespace

Module::Module(std::string text, std::string name, Memory& memory)
    : text_(std::move(text)), syntax_(syntax::parse_module(text_)), memory_(memory) {
  syntax_.files[0] = std::move(name);
  for (const syntax::Function& function : syntax_.functions) {
    functions_.emplace(function.name, function_window + (functions_.size() * function_spacing));
  }
  for (const syntax::Variable& variable : syntax_.variables) {
    const auto [known, added] = declarations_.emplace(variable.name, &variable);
    if (known->second->external) known->second = &variable;
  }
  for (const syntax::Variable& variable : syntax_.variables) {
    const bool in_memory = variable.space == Space::global || variable.space == Space::constant;
    if (in_memory && !variable.external && declarations_[variable.name] == &variable) {
      variables_[variable.name] = &allocate(variable);
    }
  }
  for (const auto& [symbol, allocation] : variables_) {
    initialise(*declarations_[symbol], *allocation);
  }
}

Module::~Module() {
  for (const auto& [name, allocation] : variables_) memory_.release(*allocation);
  for (const auto& [place, allocation] : statics_) memory_.release(*allocation);
}

Allocation& Module::allocate(const syntax::Variable& variable) {
  Allocation& allocation =
      memory_.allocate(fmt::format("'{}'", source_name(variable.name)), variable.bytes,
                       variable.managed ? Owner::managed : Owner::module);
  allocation.space = variable.space;
  allocation.all_set = true;
  return allocation;
}

void Module::initialise(const syntax::Variable& variable, Allocation& allocation) const {
  std::ranges::copy(std::as_bytes(std::span(variable.initial)), allocation.data);
  for (const syntax::Relocation& relocation : variable.relocations) {
    // What the module lacks, such as a pure virtual function, is a null pointer.
    const Address value = (address_of(relocation.symbol).value_or(0) + relocation.addend) >>
                          (8 * relocation.first_byte);
    std::memcpy(allocation.data + relocation.offset, &value, relocation.bytes);
  }
}

void Module::reset_variables() {
  for (const auto& [name, allocation] : variables_) {
    std::memset(allocation->data, 0, allocation->size);
    allocation->all_set = true;
    initialise(*declarations_[name], *allocation);
  }
}

Address Module::address_of_static(const syntax::Variable& variable) {
  const char* place = std::to_address(variable.name.begin());
  if (!statics_.contains(place)) {
    Allocation& allocation = allocate(variable);
    statics_[place] = &allocation;
    initialise(variable, allocation);
  }
  return statics_[place]->address;
}

const Kernel* Module::find_kernel(std::string_view name) {
  const auto found = functions_.find(name);
  if (found == functions_.end() || !function_at(found->second)->is_kernel) return nullptr;
  std::unique_ptr<Kernel>& kernel = kernels_[found->second];
  if (!kernel) kernel = decode_kernel(*this, found->second);
  return kernel.get();
}

Allocation* Module::find_variable(std::string_view name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : found->second;
}

const syntax::Variable* Module::find_declaration(std::string_view name) const {
  const auto found = declarations_.find(name);
  return found == declarations_.end() ? nullptr : found->second;
}

std::optional<Address> Module::address_of(std::string_view name) const {
  if (const Allocation* variable = find_variable(name)) return variable->address;
  const auto found = functions_.find(name);
  return found == functions_.end() ? std::nullopt : std::optional(found->second);
}

const syntax::Function* Module::function_at(Address address) const {
  const std::uint64_t number = (address - function_window) / function_spacing;
  return number < syntax_.functions.size() ? &syntax_.functions[number] : nullptr;
}

bool Module::is_address_taken(std::string_view function) const {
  // A declaration or a call has a '(' after the name, perhaps after a comma.
  for (std::size_t at = text_.find(function); at != std::string::npos;
       at = text_.find(function, at + 1)) {
    const std::size_t end = at + function.size();
    if (text_[end] == '_') continue;  // one of its parameters
    const std::size_t next = text_.find_first_not_of(" \t\r\n,", end);
    if (next != std::string::npos && text_[next] != '(') return true;
  }
  return false;
}

std::string source_name(std::string_view symbol) {
  std::string whole(symbol);
  if (!symbol.starts_with("_Z")) return whole;
  // nvcc tells copies of one variable apart by a suffix that is not part of the mangling.
  const std::string mangled = whole.substr(0, whole.find("_$_"));
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return whole;
  std::string outside_brackets;
  int depth = 0;
  for (const char c : std::string_view(demangled.get())) {
    if (c == '(' || c == '<') ++depth;
    if (depth == 0) outside_brackets += c;
    if (c == ')' || c == '>') --depth;
  }
  if (outside_brackets.ends_with(" const")) outside_brackets.resize(outside_brackets.size() - 6);
  return outside_brackets.substr(outside_brackets.find_last_of(": ") + 1);
}

}  // namespace gridrun::ptx
