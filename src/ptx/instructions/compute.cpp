// Instructions from registers to registers. The arithmetic itself is in ptx/arithmetic.
#include <fmt/format.h>

#include <algorithm>

#include "numeric/simd.hpp"
#include "ptx/arithmetic/arithmetic.hpp"
#include "ptx/execute/access.hpp"
#include "ptx/execute/grid.hpp"
#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

// How unset sources make an unset result. Compilers compute on garbage and then mask it away.
enum class Spread : std::uint8_t {
  any,
  chosen,       // selp
  unless_zero,  // and, and integer products
  unless_ones,  // or
  both,         // bytes from two registers, of which one may be padding
};

Spread spread_of(std::string_view opcode, arithmetic::OperandType result) {
  const bool integer = result.kind != arithmetic::Kind::floating;
  if (opcode == "selp") return Spread::chosen;
  if (opcode == "and" || (opcode == "mul" && integer)) return Spread::unless_zero;
  if (opcode == "or") return Spread::unless_ones;
  return opcode == "prmt" || opcode == "bfi" ? Spread::both : Spread::any;
}

syntax::Type type_of(arithmetic::OperandType type) {
  // Of the floats, only these two have literals that are not just their bits.
  if (type.kind == arithmetic::Kind::floating && type.width >= 32) return {'f', type.width};
  return {type.kind == arithmetic::Kind::signed_integer ? 's' : 'b', type.width};
}

class Compute final : public Instruction {
 public:
  explicit Compute(arithmetic::Operation own_operation) : operation(own_operation) {}

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    if (warp.has_unset) [[unlikely]]
      spread_unset(frame, lanes);
    const auto row = [&](Slot slot) { return frame.row<void>(slot); };
    operation.run(
        {{row(results[0]), row(results[1])},
         {row(sources[0]), row(sources[1]), row(sources[2]), row(sources[3]), row(sources[4])},
         lanes,
         &warp.carry});
  }

  arithmetic::Operation operation;
  std::array<Slot, 2> results;
  std::array<Slot, 5> sources;
  Spread spread = Spread::any;

 private:
  // The lanes in which a source is set, and decides the result alone.
  [[nodiscard]] LaneMask deciding(Frame& frame, Slot source, LaneMask lanes) const {
    const bool ones = spread == Spread::unless_ones;
    lanes &= ~frame.unset(source).lanes;
    if (source.bits == 1)
      return lanes & (ones ? frame.predicate(source) : ~frame.predicate(source));
    // Bit fields are put into a word that is not set yet with `and` and `or`.
    if (ones) return lanes;
    return lanes_where(lanes, [&](unsigned lane) { return frame.value(source, lane) == 0; });
  }

  [[gnu::noinline]] void spread_unset(Frame& frame, LaneMask lanes) const {
    Unset unset;
    for (const Slot source : sources) unset |= frame.unset(source);
    const Unset a = frame.unset(sources[0]);
    const Unset b = frame.unset(sources[1]);
    if ((unset.lanes & lanes) == 0 || spread == Spread::any) {
      // Nothing can take an unset lane away.
    } else if (spread == Spread::chosen) {
      unset = frame.unset(sources[2]);
      unset |= {a.lanes & frame.predicate(sources[2]), a.origin};
      unset |= {b.lanes & ~frame.predicate(sources[2]), b.origin};
    } else if (spread == Spread::both) {
      // A constant only fills up what the other operand leaves.
      unset.lanes = (sources[0].number == 0 ? all_lanes : a.lanes) &
                    (sources[1].number == 0 ? all_lanes : b.lanes) & unset.lanes;
    } else {
      unset.lanes &=
          ~deciding(frame, sources[0], unset.lanes) & ~deciding(frame, sources[1], unset.lanes);
    }
    for (const Slot result : results) {
      if (result) frame.unset(result).assign(unset, lanes);
    }
  }
};

// The operands of a video instruction say which bytes they use: `-%r1.b0`.
std::vector<std::string> take_selectors(std::vector<syntax::Operand>& operands) {
  std::vector<std::string> selectors;
  for (syntax::Operand& operand : operands) {
    const std::size_t dot = std::min(operand.name.find('.'), operand.name.size());
    selectors.push_back(fmt::format("{}{}", operand.negated ? "-" : "",
                                    operand.name.substr(std::min(dot + 1, operand.name.size()))));
    operand.name = operand.name.substr(0, dot);
    operand.negated = false;
  }
  return selectors;
}

// `mov` between one register and a vector of narrower ones; also between two vectors.
class Repack final : public Instruction {
 public:
  Repack(Decoder& decoder, int bits) {
    const syntax::Operand& to = decoder.next();
    const syntax::Operand& from = decoder.next();
    for (const syntax::Operand& part : parts(decoder, from, bits, source_bytes_)) {
      sources_.push_back(decoder.source(part, {'b', static_cast<int>(8 * source_bytes_)}));
    }
    for (const syntax::Operand& part : parts(decoder, to, bits, result_bytes_)) {
      results_.push_back(decoder.result(part, {'b', static_cast<int>(8 * result_bytes_)}));
    }
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    const Frame& frame = warp.frame();
    if (lanes != all_lanes || sources_.size() + results_.size() != 3 || bytes() < 4 ||
        bytes() > 8) {
      repack_each(frame, lanes);
    } else if (bytes() == 8) {
      vectorised([&] { repack_halves<std::uint64_t>(frame); });
    } else {
      vectorised([&] { repack_halves<std::uint32_t>(frame); });
    }
    if (warp.has_unset) spread_unset(warp, lanes);
  }

 private:
  static std::uint64_t low_bytes(unsigned count) { return ~std::uint64_t{0} >> (64 - (8 * count)); }

  [[nodiscard]] std::size_t bytes() const { return sources_.size() * source_bytes_; }

  void repack_each(const Frame& frame, LaneMask lanes) const {
    for (const unsigned lane : EachLane(lanes)) {
      __uint128_t whole = 0;
      for (std::size_t i = 0; i < sources_.size(); ++i) {
        whole |= __uint128_t{frame.value(sources_[i], lane) & low_bytes(source_bytes_)}
                 << (8 * i * source_bytes_);
      }
      for (const Slot result : results_) {
        frame.set(result, lane, static_cast<std::uint64_t>(whole) & low_bytes(result_bytes_));
        whole >>= 8 * result_bytes_;
      }
    }
  }

  // For a whole warp. Every shuffle of an f64 and most code on pairs of f16 comes here.
  template <class Whole>
  void repack_halves(const Frame& frame) const {
    constexpr unsigned half_bits = 4 * sizeof(Whole);
    constexpr std::uint32_t half = ~std::uint32_t{0} >> (32 - half_bits);
    Lanes<Whole> wholes;
    if (sources_.size() == 1) {
      std::copy_n(frame.row<Whole>(sources_[0]), warp_size, wholes.begin());
      std::ranges::transform(wholes, frame.row<std::uint32_t>(results_[0]),
                             [](Whole whole) { return whole & half; });
      std::ranges::transform(wholes, frame.row<std::uint32_t>(results_[1]),
                             [](Whole whole) { return whole >> half_bits; });
      return;
    }
    const auto* low = frame.row<std::uint32_t>(sources_[0]);
    const auto* high = frame.row<std::uint32_t>(sources_[1]);
    for (unsigned i = 0; i < warp_size; ++i) {
      wholes[i] = (low[i] & half) | (Whole{high[i]} << half_bits);
    }
    std::ranges::copy(wholes, frame.row<Whole>(results_[0]));
  }

  static std::vector<syntax::Operand> parts(Decoder& decoder, const syntax::Operand& operand,
                                            int bits, unsigned& bytes_each) {
    const auto count =
        std::max<std::size_t>({1, operand.items.size(), decoder.names().parts_of(operand.name)});
    bytes_each = bits / 8 / count;
    if (bits > 128 || bytes_each == 0 || bytes_each > 8 || !std::has_single_bit(count)) {
      throw PtxError(fmt::format("'{}' cannot be cut into {} parts", decoder.name(), count));
    }
    return decoder.scalars(operand, count);
  }

  void spread_unset(Warp& warp, LaneMask lanes) const {
    AccessStates states;
    for (unsigned i = 0; i < sources_.size(); ++i) {
      states.mark(widest_access, i * source_bytes_, source_bytes_, warp.frame().unset(sources_[i]));
    }
    for (unsigned i = 0; i < results_.size(); ++i) {
      warp.define(warp.frame(), results_[i], lanes,
                  states.unset_at(widest_access, i * result_bytes_, result_bytes_));
    }
  }

  std::vector<Slot> sources_;
  std::vector<Slot> results_;
  unsigned source_bytes_ = 0;
  unsigned result_bytes_ = 0;
};

class ConvertAddress final : public Instruction {
 public:
  explicit ConvertAddress(Decoder& decoder) : to_space_(decoder.modifiers().take("to")) {
    window_ = generic_address(decoder.modifiers().take_space(), 0);
    decoder.modifiers().require_any({"u64"});
    result_ = decoder.next_result(b64_type);
    source_ = decoder.next_source(b64_type);
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    auto* results = frame.row<std::uint64_t>(result_);
    const auto* sources = frame.row<std::uint64_t>(source_);
    if (window_ == 0 && lanes == all_lanes) {
      std::memmove(results, sources, sizeof(Lanes<std::uint64_t>));
    } else {
      for (const unsigned lane : EachLane(lanes)) {
        results[lane] = to_space_ ? sources[lane] - window_ : sources[lane] + window_;
      }
    }
    warp.define(frame, result_, lanes, frame.unset(source_));
  }

 private:
  bool to_space_;
  Address window_ = 0;
  Slot result_;
  Slot source_;
};

class TestSpace final : public Instruction {
 public:
  explicit TestSpace(Decoder& decoder)
      : space_(decoder.modifiers().take_space()),
        result_(decoder.next_result(predicate_type)),
        source_(decoder.next_source(b64_type)) {}

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    const auto is_in_space = [&](unsigned lane) {
      const Space space = space_of(warp, frame.value(source_, lane));
      // The parameters' window lies within the global one.
      return space == space_ || (space == Space::param && space_ == Space::global);
    };
    assign_lanes(frame.predicate(result_), lanes_where(lanes, is_in_space), lanes);
    warp.define(frame, result_, lanes, frame.unset(source_));
  }

 private:
  static Space space_of(const Warp& warp, Address address) {
    if (window_of(address) == shared_window) return Space::shared;
    if (window_of(address) == local_window) return Space::local;
    if (window_of(address) == parameter_window) return Space::param;
    const Allocation* allocation = warp.grid.memory.find(address);
    return allocation ? allocation->space : Space::global;
  }

  Space space_;
  Slot result_;
  Slot source_;
};

class Nothing final : public Instruction {
 public:
  void execute(Warp&, LaneMask) const override {}
};

}  // namespace

Made make_arithmetic(Decoder& decoder) {
  std::vector<syntax::Operand> operands;
  while (decoder.peek()) operands.push_back(decoder.next());
  const std::string_view opcode = decoder.modifiers().opcode();
  decoder.modifiers().take_rest();
  const auto selectors =
      opcode.starts_with('v') ? take_selectors(operands) : std::vector<std::string>();
  auto compute = std::make_unique<Compute>(arithmetic::find_operation(
      decoder.name(), std::vector<std::string_view>(selectors.begin(), selectors.end())));
  const arithmetic::Form& form = compute->operation.form;
  if (operands.size() != form.source_count + 1U) {
    throw PtxError(fmt::format("'{}' takes {} operands", decoder.name(), form.source_count + 1));
  }
  std::vector<syntax::Operand> results{operands[0], {.name = "_"}};
  if (operands[0].kind == syntax::Operand::Kind::pair && form.result_count == 2) {
    results = operands[0].items;
  }
  for (unsigned i = 0; i < form.source_count; ++i) {
    compute->sources.at(i) = decoder.source(operands[i + 1], type_of(form.sources.at(i)));
  }
  for (unsigned i = 0; i < form.result_count; ++i) {
    compute->results.at(i) = decoder.result(results[i], type_of(form.results.at(i)));
  }
  compute->spread = spread_of(opcode, form.results[0]);
  return compute;
}

Made make_unary(std::string_view name, Slot result, Slot source) {
  auto compute = std::make_unique<Compute>(arithmetic::find_operation(name));
  compute->results[0] = result;
  compute->sources[0] = source;
  return compute;
}

Made make_move(Decoder& decoder) {
  const auto is_vector = [&](const syntax::Operand& operand) {
    return operand.items.size() > 1 || decoder.names().parts_of(operand.name) > 0;
  };
  if (std::ranges::none_of(decoder.operands(), is_vector)) return make_arithmetic(decoder);
  const int count = static_cast<int>(decoder.modifiers().take_vector_size());
  return std::make_unique<Repack>(decoder, count * decoder.modifiers().require_type().bits);
}

Made make_address_conversion(Decoder& decoder) { return std::make_unique<ConvertAddress>(decoder); }

Made make_space_test(Decoder& decoder) { return std::make_unique<TestSpace>(decoder); }

Made make_nothing(Decoder& decoder) {
  decoder.modifiers().take_rest();
  decoder.skip_operands();
  return std::make_unique<Nothing>();
}

}  // namespace gridrun::ptx
