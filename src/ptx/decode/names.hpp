// The names that a function's body can see, and the room that they take in its frame.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "ptx/decode/kernel.hpp"
#include "ptx/module.hpp"

namespace gridrun::ptx {

// A variable in memory, or a function.
struct Symbol {
  enum class Area : std::uint8_t { fixed, frame_parameters, frame_locals };
  Space space = Space::global;
  Area area = Area::fixed;
  Address address = 0;  // within its space, or within its area of the frame
  std::uint32_t size = 0;
};

// What the functions of one kernel share while they are decoded.
struct Linkage {
  Module& module;
  Kernel& kernel;
  std::vector<Address> undecoded;
  std::map<const void*, std::size_t> shared_numbers;

  const Function& function_at(Address address);
  // `key` is the same for arrays that are the same memory.
  Address shared_address(const void* key, SharedArray array);
};

class Names {
 public:
  Names(Linkage& linkage, Function& function) : linkage_(linkage), function_(function) {}

  // Finds the labels, which may be used before they are met.
  void find_labels(std::span<const syntax::Statement> body);
  void open_scope();
  void close_scope();
  void declare(const syntax::Variable& variable);
  void declare_kernel_parameter(const syntax::Variable& variable);

  std::optional<Slot> find_register(std::string_view name);
  // The number of parts `name.x`, `name.y`... of a vector or a 128-bit register, or 0.
  [[nodiscard]] unsigned parts_of(std::string_view name) const;
  std::optional<Symbol> find_symbol(std::string_view name);
  [[nodiscard]] Label label(std::string_view name) const;
  [[nodiscard]] const syntax::Statement& label_list(std::string_view name) const;
  // A vector register is passed as its parts.
  void add_passed(std::string_view name, std::vector<Passed>& list);

  Slot new_register(int bits);
  Slot constant(const Lanes<std::uint64_t>& values, int bits);
  // Puts the constants in the function, once all are known.
  void finish();

 private:
  struct Declared {
    int bits;
    unsigned parts;
    std::uint64_t numbered;
  };
  struct Level {
    std::size_t number;
    std::uint32_t parameter_bytes;
    std::unordered_map<std::string_view, Declared> declared;
    std::unordered_map<std::string, Slot> registers;  // only those in use take room
    std::unordered_map<std::string_view, Symbol> symbols;
  };
  struct Labelled {
    Label label;
    const syntax::Statement* statement;
  };

  static const Declared* find_declared(const Level& level, std::string_view name);
  [[nodiscard]] const Labelled& find_labelled(std::string_view name) const;
  Symbol place_shared(const syntax::Variable& variable);

  Linkage& linkage_;
  Function& function_;
  std::vector<Level> levels_;
  std::size_t scopes_opened_ = 0;
  std::uint32_t parameter_bytes_ = 0;
  std::map<std::pair<std::size_t, std::string_view>, Labelled> labels_;
  std::map<std::vector<std::uint32_t>, std::int32_t> constants_;
  std::int32_t lowest_offset_ = 0;
  std::uint32_t next_predicate_ = 0;
};

}  // namespace gridrun::ptx
