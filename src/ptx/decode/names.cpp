#include "ptx/decode/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <ranges>
#include <utility>

namespace gridrun::ptx {
namespace {

constexpr std::uint32_t row_bytes = warp_size * sizeof(std::uint32_t);
constexpr std::uint32_t most_register_bytes = 1 << 26;
constexpr std::uint32_t most_kernel_parameter_bytes = 32'764;
constexpr std::size_t deepest_scope = 256;

// Gives a variable the next aligned place in an area.
std::uint32_t append_variable(std::uint32_t& area_bytes, const syntax::Variable& variable,
                              std::uint64_t limit) {
  const std::uint64_t offset = round_up(area_bytes, variable.alignment);
  if (offset + variable.bytes > limit) {
    throw PtxError(fmt::format("'{}' does not fit in the {} bytes that a GPU has for it",
                               variable.name, limit));
  }
  area_bytes = offset + variable.bytes;
  return offset;
}

}  // namespace

const Function& Linkage::function_at(Address address) {
  const auto [entry, added] = kernel.functions.try_emplace(address);
  if (added) undecoded.push_back(address);
  return entry->second;
}

Address Linkage::shared_address(const void* key, SharedArray array) {
  if (!shared_numbers.contains(key)) {
    if (array.size > largest_small_array || shared_numbers.size() + 1 == small_window_count) {
      throw PtxError(fmt::format("{} does not fit in shared memory", array.name));
    }
    shared_numbers[key] = kernel.shared_arrays.size();
    kernel.shared_arrays.push_back(std::move(array));
  }
  return small_array_address(shared_numbers[key]);
}

void Names::find_labels(std::span<const syntax::Statement> body) {
  using Kind = syntax::Statement::Kind;
  std::vector<std::size_t> open;
  std::size_t opened = scopes_opened_;
  for (const syntax::Statement& statement : body) {
    if (statement.kind == Kind::open) open.push_back(opened++);
    if (open.empty() || open.size() > deepest_scope) {
      throw PtxError("the braces do not match, or are nested too deeply", statement.line);
    }
    if (statement.kind == Kind::close) open.pop_back();
    if (statement.kind != Kind::label && statement.kind != Kind::targets) continue;
    const Labelled labelled{static_cast<Label>(labels_.size()), &statement};
    if (!labels_.try_emplace({open.back(), statement.name}, labelled).second) {
      throw PtxError(fmt::format("there are two labels '{}'", statement.name), statement.line);
    }
  }
  function_.labels.resize(labels_.size());
}

void Names::open_scope() { levels_.push_back({scopes_opened_++, parameter_bytes_}); }

void Names::close_scope() {
  parameter_bytes_ = levels_.back().parameter_bytes;
  levels_.pop_back();
}

Symbol Names::place_shared(const syntax::Variable& variable) {
  // All arrays of no stated size are the same memory.
  const bool dynamic = variable.bytes == 0;
  const void* key = dynamic ? nullptr : std::to_address(variable.name.begin());
  const std::string name = fmt::format("shared '{}'", source_name(variable.name));
  return {.space = Space::shared,
          .address = linkage_.shared_address(key, {name, variable.bytes, dynamic})};
}

void Names::declare(const syntax::Variable& variable) {
  Level& level = levels_.back();
  Symbol symbol{.space = variable.space, .size = static_cast<std::uint32_t>(variable.bytes)};
  if (variable.space == Space::reg) {
    const bool halves = variable.type.bits == 128;
    level.declared[variable.name] = {halves ? 64 : variable.type.bits,
                                     halves ? 2 : variable.vector_size, variable.numbered};
    return;
  }
  if (variable.space == Space::shared) {
    symbol = place_shared(variable);
  } else if (variable.space == Space::local) {
    symbol.area = Symbol::Area::frame_locals;
    symbol.address = append_variable(function_.local_bytes, variable, largest_small_array);
  } else if (variable.space == Space::param) {
    symbol.area = Symbol::Area::frame_parameters;
    symbol.address = append_variable(parameter_bytes_, variable, largest_small_array);
    function_.parameter_bytes = std::max(function_.parameter_bytes, parameter_bytes_);
  } else {
    symbol.address = linkage_.module.address_of_static(variable);
  }
  level.symbols[variable.name] = symbol;
}

void Names::declare_kernel_parameter(const syntax::Variable& variable) {
  Kernel& kernel = linkage_.kernel;
  const std::uint32_t offset =
      append_variable(kernel.parameter_bytes, variable, most_kernel_parameter_bytes);
  kernel.parameters.push_back({offset, static_cast<std::uint32_t>(variable.bytes)});
  levels_.back().symbols[variable.name] = {
      .space = Space::param, .address = parameter_window + largest_allocation + offset};
}

const Names::Declared* Names::find_declared(const Level& level, std::string_view name) {
  const auto whole = level.declared.find(name);
  if (whole != level.declared.end() && whole->second.numbered == 0) return &whole->second;
  for (std::size_t cut = name.find_last_not_of("0123456789") + 1; cut < name.size(); ++cut) {
    const auto stem = level.declared.find(name.substr(0, cut));
    if (stem == level.declared.end()) continue;
    std::uint64_t number = ~std::uint64_t{0};
    std::from_chars(&name[cut], std::to_address(name.end()), number);
    if (number < stem->second.numbered) return &stem->second;
  }
  return nullptr;
}

std::optional<Slot> Names::find_register(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  for (Level& level : std::views::reverse(levels_)) {
    const Declared* declared = find_declared(level, stem);
    if (!declared) continue;
    std::string key(stem);
    if (declared->parts > 1 || stem != name) {
      const std::size_t part = std::string_view("xyzwrgba").find(name.back());
      if (name.size() != stem.size() + 2 || part == std::string_view::npos ||
          part % 4 >= declared->parts) {
        throw PtxError(fmt::format("'{}' is not a scalar register", name));
      }
      key += fmt::format(".{}", part % 4);
    }
    Slot& slot = level.registers[key];
    if (!slot) slot = new_register(declared->bits);
    return slot;
  }
  return std::nullopt;
}

unsigned Names::parts_of(std::string_view name) const {
  for (const Level& level : std::views::reverse(levels_)) {
    const Declared* declared = find_declared(level, name);
    if (declared) return declared->parts > 1 ? declared->parts : 0;
  }
  return 0;
}

std::optional<Symbol> Names::find_symbol(std::string_view name) {
  for (const Level& level : std::views::reverse(levels_)) {
    const auto found = level.symbols.find(name);
    if (found != level.symbols.end()) return found->second;
  }
  const syntax::Variable* variable = linkage_.module.find_declaration(name);
  if (variable && variable->space == Space::shared) return place_shared(*variable);
  if (const auto address = linkage_.module.address_of(name)) return Symbol{.address = *address};
  if (!variable) return std::nullopt;
  throw PtxError(fmt::format("'{}' is not defined in this file, and device code cannot be linked",
                             source_name(name)));
}

const Names::Labelled& Names::find_labelled(std::string_view name) const {
  for (const Level& level : std::views::reverse(levels_)) {
    const auto found = labels_.find({level.number, name});
    if (found != labels_.end()) return found->second;
  }
  throw PtxError(fmt::format("there is no label '{}'", name));
}

Label Names::label(std::string_view name) const { return find_labelled(name).label; }

const syntax::Statement& Names::label_list(std::string_view name) const {
  return *find_labelled(name).statement;
}

void Names::add_passed(std::string_view name, std::vector<Passed>& list) {
  if (const unsigned parts = parts_of(name)) {
    for (const char part : std::string_view("xyzw").substr(0, parts)) {
      add_passed(fmt::format("{}.{}", name, part), list);
    }
    return;
  }
  if (const auto slot = find_register(name); slot && slot->bits > 1) {
    list.push_back({.slot = *slot, .size = slot->bits / 8U});
    return;
  }
  const auto symbol = find_symbol(name);
  if (!symbol || symbol->area != Symbol::Area::frame_parameters) {
    throw PtxError(fmt::format("'{}' cannot be passed to or from a function", name));
  }
  list.push_back({.offset = static_cast<std::uint32_t>(symbol->address), .size = symbol->size});
}

Slot Names::new_register(int bits) {
  std::uint32_t offset = function_.register_bytes;
  if (offset > most_register_bytes) throw PtxError("this function has too many registers");
  if (bits > 1) {
    function_.register_bytes += bits == 64 ? 2 * row_bytes : row_bytes;
  } else {
    if (next_predicate_ % row_bytes == 0) {  // 32 predicates share a row
      next_predicate_ = offset;
      function_.register_bytes += row_bytes;
    }
    offset = next_predicate_;
    next_predicate_ += sizeof(LaneMask);
  }
  return {static_cast<std::int32_t>(offset), function_.register_count++,
          static_cast<std::uint8_t>(bits)};
}

Slot Names::constant(const Lanes<std::uint64_t>& values, int bits) {
  std::vector<std::uint32_t> words(values.begin(), values.end());
  if (bits == 64) {
    words.resize(std::size_t{2} * warp_size);
    std::memcpy(words.data(), values.data(), sizeof values);
  } else if (bits == 1) {
    words.assign(warp_size, values[0] != 0 ? all_lanes : 0);
  }
  if (!constants_.contains(words)) {
    lowest_offset_ -= static_cast<std::int32_t>(words.size() * sizeof words[0]);
    constants_[words] = lowest_offset_;
  }
  if (std::cmp_greater(-lowest_offset_, most_register_bytes)) {
    throw PtxError("this function has too many constants");
  }
  return {constants_[words], 0, static_cast<std::uint8_t>(bits)};
}

void Names::finish() {
  function_.constants.resize(-lowest_offset_ / 4);
  for (const auto& [words, offset] : constants_) {
    std::ranges::copy(words, function_.constants.end() + (offset / 4));
  }
}

}  // namespace gridrun::ptx
