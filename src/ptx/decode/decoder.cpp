#include "ptx/decode/decoder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ptx/arithmetic/arithmetic.hpp"
#include "ptx/decode/layout.hpp"
#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

using syntax::Operand;

// Whether values of these two widths lie alike in a frame.
bool same_layout(int a, int b) { return (a == 1) == (b == 1) && (a == 64) == (b == 64); }

[[noreturn]] void throw_wrong_width(const Operand& operand, Slot slot, syntax::Type type) {
  throw PtxError(
      fmt::format("'{}' has {} bits, where {} are needed", operand.name, slot.bits, type.bits));
}

std::string_view why_bits_may_differ(const syntax::Statement& statement) {
  // Parts of an instruction's name or of its last operand's. ptxas works out approximations of
  // constants itself, and not as the hardware does.
  static constexpr auto causes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {" atom.", "atomics"},
      {" red.", "atomics"},
      {".approx", "approximate functions"},
      {" div.full", "approximate functions"},
      {" activemask", "__activemask"},
      {" %clock", "a clock"},
      {" %globaltimer", "a clock"},
      {" %smid", "a multiprocessor's number"},
      {" %warpid", "a warp's slot"},
  });
  const std::string text = fmt::format(
      " {} {}", statement.name, statement.operands.empty() ? "" : statement.operands.back().name);
  for (const auto& [part, cause] : causes) {
    if (text.find(part) != std::string::npos) return cause;
  }
  return {};
}

bool needs_clusters(const syntax::Function& function) {
  const auto extents = function.attributes.find("reqnctapercluster");
  return extents != function.attributes.end() &&
         std::ranges::any_of(extents->second, [](std::uint64_t extent) { return extent > 1; });
}

}  // namespace

std::unique_ptr<Kernel> decode_kernel(Module& module, Address address) {
  auto kernel = std::make_unique<Kernel>();
  kernel->declaration = module.function_at(address);
  kernel->name = source_name(kernel->declaration->name);
  kernel->files = &module.syntax().files;
  Linkage linkage{module, *kernel};
  kernel->entry = &linkage.function_at(address);
  for (std::size_t i = 0; i < linkage.undecoded.size(); ++i) {  // NOLINT(*-loop-convert): it grows
    const Address next = linkage.undecoded[i];
    Decoder(linkage, kernel->functions[next]).decode(*module.function_at(next));
  }
  return kernel;
}

void Decoder::decode(const syntax::Function& declaration) {
  function_.name = source_name(declaration.name);
  in_kernel_ = declaration.is_kernel;
  std::vector<syntax::Statement> body;
  syntax::Position position{.line = declaration.body_line};
  try {
    names_.open_scope();
    declare_parameters(declaration);
    if (declaration.body.empty()) {
      function_.built_in = true;
      function_.code.push_back(make_built_in(declaration.name, function_, kernel()));
    }
    body = syntax::parse_body(linkage_.module.syntax(), declaration);
    names_.find_labels(body);
    if (needs_clusters(declaration)) {
      const auto first =
          std::ranges::find(body, syntax::Statement::Kind::instruction, &syntax::Statement::kind);
      add_refusal(PtxError("clusters are not supported"),
                  first != body.end() ? first->position : position);
    }
    for (const syntax::Statement& statement : body) {
      for (const Operand& operand : statement.operands) count_mentions(operand);
    }
    for (const syntax::Statement& statement : body) {
      position.line = statement.line;
      decode_statement(statement);
    }
  } catch (const PtxError& error) {
    if (error.line() != 0) position.line = error.line();
    function_.code.clear();
    function_.labels.clear();
    add_refusal(error, position);
  }
  function_.code.push_back(make_return());
  function_.code.back()->position = position;
  names_.finish();
  lay_out(function_, kernel());
}

void Decoder::declare_parameters(const syntax::Function& declaration) {
  for (const syntax::Variable& variable : declaration.results) {
    names_.declare(variable);
    names_.add_passed(variable.name, function_.results);
  }
  for (const syntax::Variable& variable : declaration.parameters) {
    if (in_kernel_) {
      names_.declare_kernel_parameter(variable);
    } else {
      names_.declare(variable);
      names_.add_passed(variable.name, function_.parameters);
    }
  }
}

void Decoder::count_mentions(const Operand& operand) {
  ++mentions_[operand.name];
  for (const Operand& item : operand.items) count_mentions(item);
}

bool Decoder::is_only_mention(const Operand& operand) const {
  return operand.kind == Operand::Kind::name &&
         (operand.name == "_" || mentions_.at(operand.name) == 1);
}

void Decoder::decode_statement(const syntax::Statement& statement) {
  using Kind = syntax::Statement::Kind;
  statement_ = &statement;
  switch (statement.kind) {
    case Kind::open: names_.open_scope(); break;
    case Kind::close: names_.close_scope(); break;
    case Kind::variable: names_.declare(statement.variable); break;
    case Kind::label: function_.labels[names_.label(statement.name)] = function_.code.size(); break;
    case Kind::targets: break;
    case Kind::instruction: decode_instruction(); break;
  }
}

void Decoder::decode_instruction() {
  modifiers_ = Modifiers(statement_->name);
  next_operand_ = 0;
  guard_ = {};
  site_ = nullptr;
  after_.clear();
  const syntax::Position position = statement_->position;
  const std::size_t first = function_.code.size();
  try {
    if (statement_->guard) {
      Operand plain = *statement_->guard;
      plain.inverted = false;
      guard_ = source(plain, predicate_type);
    }
    std::unique_ptr<Instruction> instruction = make_instruction(*this);
    modifiers_.require_none_left();
    if (peek()) throw PtxError(fmt::format("'{}' has too many operands", name()));
    if (const auto why = why_bits_may_differ(*statement_); !why.empty())
      kernel().may_differ_because = why;
    instruction->weight = 1;
    instruction->site = site_;
    add(std::move(instruction));
    for (auto& later : after_) add(std::move(later));
  } catch (const PtxError& error) {
    add_refusal(error, position);
  } catch (const arithmetic::UnsupportedForm& error) {
    add_refusal(error, position);
  }
  for (std::size_t i = first; i < function_.code.size(); ++i)
    function_.code[i]->position = position;
}

void Decoder::add(std::unique_ptr<Instruction> instruction) {
  instruction->guard = guard_;
  instruction->guard_flip =
      guard_ && statement_->guard && statement_->guard->inverted ? all_lanes : 0;
  function_.code.push_back(std::move(instruction));
}

void Decoder::add_refusal(const std::exception& error, syntax::Position position) {
  kernel().unsupported.push_back({kernel().party(position), error.what()});
  function_.code.push_back(make_refusal(kernel().unsupported.back()));
}

const Operand* Decoder::peek() const {
  return operands_left() > 0 ? &statement_->operands[next_operand_] : nullptr;
}

std::size_t Decoder::operands_left() const { return statement_->operands.size() - next_operand_; }

void Decoder::skip_operands() { next_operand_ = statement_->operands.size(); }

const Operand& Decoder::next() {
  if (!peek()) throw PtxError(fmt::format("'{}' has too few operands", name()));
  return statement_->operands[next_operand_++];
}

std::vector<Operand> Decoder::scalars(const Operand& operand, std::size_t count) {
  std::vector<Operand> items{operand};
  if (operand.kind == Operand::Kind::vector) items = operand.items;
  if (const unsigned parts =
          operand.kind == Operand::Kind::name ? names_.parts_of(operand.name) : 0) {
    items.clear();
    for (const char part : std::string_view("xyzw").substr(0, parts)) {
      items.push_back({.name = made_names_.emplace_back(fmt::format("{}.{}", operand.name, part))});
    }
  }
  if (items.size() != count) {
    throw PtxError(fmt::format("'{}' needs {} values in one operand", name(), count));
  }
  return items;
}

Slot Decoder::constant(std::uint64_t value, int bits) {
  Lanes<std::uint64_t> values;
  values.fill(value);
  return names_.constant(values, bits);
}

Slot Decoder::converted(std::string_view instruction, Slot from, int bits) {
  const Slot to = names_.new_register(bits);
  add(make_unary(instruction, to, from));
  return to;
}

Slot Decoder::symbol_address(const Symbol& symbol, std::uint64_t offset, int bits) {
  if (symbol.area == Symbol::Area::fixed) return constant(symbol.address + offset, bits);
  const Slot address = names_.new_register(bits);
  add(make_frame_address(address, symbol.area == Symbol::Area::frame_locals,
                         symbol.address + offset));
  return address;
}

Slot Decoder::named_source(const Operand& operand, syntax::Type type) {
  if (const auto slot = names_.find_register(operand.name)) {
    if (operand.bits != 0) throw PtxError("a register cannot have an offset here");
    if (same_layout(slot->bits, type.bits)) return *slot;
    if (!slot->wide() || type.bits == 1) throw_wrong_width(operand, *slot, type);
    return converted("cvt.u32.u64", *slot, 32);
  }
  if (const auto special = read_special_register(*this, operand.name, type)) return *special;
  const auto symbol = names_.find_symbol(operand.name);
  if (!symbol) throw PtxError(fmt::format("'{}' is not declared", operand.name));
  if (type.bits < (symbol->address >= shared_window ? 64 : 32)) {
    throw PtxError(fmt::format("the address of '{}' needs more bits", operand.name));
  }
  return symbol_address(*symbol, operand.bits, type.bits);
}

Slot Decoder::source(const Operand& operand, syntax::Type type) {
  if (type.bits > 64) throw PtxError(fmt::format("'{}' is not supported for 128 bits", name()));
  if (operand.kind == Operand::Kind::vector) return source(scalars(operand, 1)[0], type);
  if (operand.kind > Operand::Kind::f64 || operand.negated || (operand.inverted && type.bits > 1)) {
    throw PtxError(fmt::format("'{}' needs a register or a number here", name()));
  }
  if (operand.kind != Operand::Kind::name) {
    return constant(syntax::literal_bits(operand, type), type.bits);
  }
  const Slot slot = named_source(operand, type);
  return operand.inverted ? converted("not.pred", slot, 1) : slot;
}

Slot Decoder::result(const Operand& operand, syntax::Type type) {
  if (type.bits > 64) throw PtxError(fmt::format("'{}' is not supported for 128 bits", name()));
  if (operand.kind == Operand::Kind::vector) return result(scalars(operand, 1)[0], type);
  if (operand.name == "_") return names_.new_register(type.bits);
  const auto slot =
      operand.kind == Operand::Kind::name ? names_.find_register(operand.name) : std::nullopt;
  if (!slot) throw PtxError(fmt::format("'{}' needs a declared register for its result", name()));
  if (same_layout(slot->bits, type.bits)) return *slot;
  if (!slot->wide() || type.bits == 1) throw_wrong_width(operand, *slot, type);
  const Slot narrow = names_.new_register(32);
  after_.push_back(make_unary(type.kind == 's' ? "cvt.s64.s32" : "cvt.u64.u32", *slot, narrow));
  return narrow;
}

std::pair<Slot, Slot> Decoder::next_results(syntax::Type first, syntax::Type second) {
  const Operand& operand = next();
  if (operand.kind != Operand::Kind::pair) return {result(operand, first), {}};
  return {result(operand.items[0], first), result(operand.items[1], second)};
}

std::uint64_t Decoder::next_integer() {
  const Operand& operand = next();
  if (operand.kind != Operand::Kind::integer) {
    throw PtxError(fmt::format("'{}' needs a constant here", name()));
  }
  return operand.bits;
}

AddressOperand Decoder::next_address(Space space) {
  const Operand& operand = next();
  if (operand.kind != Operand::Kind::address || !operand.items.empty()) {
    throw PtxError(fmt::format("'{}' needs an address in brackets", name()));
  }
  AddressOperand address{.offset = operand.bits, .space = space};
  bool in_frame = !in_kernel_;
  if (operand.name.empty()) {
    address.base = constant(0, 64);
  } else if (const auto slot = names_.find_register(operand.name)) {
    if (slot->bits < 32) throw_wrong_width(operand, *slot, b64_type);
    address.base = *slot;
  } else if (const auto symbol = names_.find_symbol(operand.name)) {
    address.base = symbol_address(*symbol, 0, 64);
    in_frame = symbol->area != Symbol::Area::fixed;
    if (space == Space::generic) address.space = symbol->space;
  } else {
    throw PtxError(fmt::format("'{}' is not declared", operand.name));
  }
  if (address.space == Space::param) address.space = in_frame ? Space::local : Space::constant;
  return address;
}

const Site& Decoder::add_site(Site site, Space space) {
  site.number = kernel().sites.size();
  site.position = statement_->position;
  const bool maybe_global = space == Space::global || space == Space::generic;
  if (maybe_global && site.scope != Scope::none) kernel().blocks_interact = true;
  site_ = &kernel().sites.emplace_back(site);
  return *site_;
}

}  // namespace gridrun::ptx
