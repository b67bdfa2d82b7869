// ld, st, atom, red and fences.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "ptx/arithmetic/arithmetic.hpp"
#include "ptx/execute/access.hpp"
#include "ptx/execute/grid.hpp"
#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

Scope take_scope(Modifiers& modifiers) {
  const std::string_view word = modifiers.take_any({"cta", "cluster", "gpu", "sys", "gl"});
  return word == "cta" || word == "cluster" ? Scope::block : Scope::device;
}

// What the three kinds of access have in common: their order, their type and their address.
class MemoryInstruction : public Instruction {
 protected:
  // Takes the modifiers that say how the access is ordered.
  void take_order(Decoder& decoder, bool atomic) {
    Modifiers& modifiers = decoder.modifiers();
    const std::string_view order =
        modifiers.take_any({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"});
    modifiers.take("mmio");
    is_volatile_ = order == "volatile";
    acquires_ = order == "acquire" || order == "acq_rel";
    releases_ = order == "release" || order == "acq_rel";
    if (atomic || (!order.empty() && order != "weak")) scope_ = take_scope(modifiers);
    decoder.kernel().has_fence |= acquires_ || releases_;
  }

  void take_type(Decoder& decoder) {
    count_ = decoder.modifiers().take_vector_size();
    type_ = decoder.modifiers().require_type();
    if (type_.bits == 128) {
      type_.bits = 64;
      count_ *= 2;
    }
    size_ = type_.bytes() * count_;
    if (size_ > widest_access || type_.bits == 1) {
      throw PtxError(fmt::format("'{}' has a size that an H100 cannot access", decoder.name()));
    }
  }

  void take_address(Decoder& decoder, Space space, bool reads, bool writes) {
    address_ = decoder.next_address(space);
    if (address_.space == Space::local) scope_ = Scope::none;
    site_ = &decoder.add_site({.reads = reads,
                               .writes = writes,
                               .scope = scope_,
                               .is_volatile = is_volatile_,
                               .compares = compares_,
                               .element_size = type_.bytes()},
                              address_.space);
  }

  std::vector<Slot> take_sources(Decoder& decoder) const {
    std::vector<Slot> slots;
    for (const syntax::Operand& part : decoder.scalars(decoder.next(), count_)) {
      slots.push_back(decoder.source(part, type_));
    }
    return slots;
  }

  std::vector<Slot> take_results(Decoder& decoder) const {
    std::vector<Slot> slots;
    for (const syntax::Operand& part : decoder.scalars(decoder.next(), count_)) {
      slots.push_back(decoder.result(part, type_));
    }
    return slots;
  }

  // A register of 32 or 64 bits lies as an access of its size does.
  [[nodiscard]] bool is_whole_register() const { return count_ == 1 && size_ >= 4; }

  static void note_poll(Warp& warp, const Access& access) {
    for (const unsigned lane : EachLane(access.lanes)) warp.note_poll(access.addresses[lane]);
    warp.block.last_polled = access.addresses[first_lane(access.lanes)];
  }

  syntax::Type type_;
  unsigned count_ = 1;
  unsigned size_ = 0;
  AddressOperand address_;
  const Site* site_ = nullptr;
  Scope scope_ = Scope::none;
  bool is_volatile_ = false;
  bool compares_ = false;
  bool acquires_ = false;
  bool releases_ = false;
};

template <class Element, class Register>
void unpack_as(const std::byte* bytes, unsigned stride, Register* row, LaneMask lanes) {
  const auto unpack_every = [=](auto step) {
    for_each_lane(lanes, [=](std::size_t lane) {
      Element element;
      std::memcpy(&element, bytes + (lane * step), sizeof element);
      row[lane] = static_cast<Register>(element);  // NOLINT(*-signed-char-misuse): ld.s8 extends
    });
  };
  stride == sizeof(Element) ? unpack_every(std::integral_constant<unsigned, sizeof(Element)>())
                            : unpack_every(stride);
}

void unpack(const std::byte* bytes, unsigned stride, syntax::Type type, void* row, LaneMask lanes) {
  auto* narrow = static_cast<std::uint32_t*>(row);
  const bool extends = type.kind == 's';
  if (type.bits == 64) {
    unpack_as<std::uint64_t>(bytes, stride, static_cast<std::uint64_t*>(row), lanes);
  } else if (type.bits == 32) {
    unpack_as<std::uint32_t>(bytes, stride, narrow, lanes);
  } else if (type.bits == 16) {
    (extends ? unpack_as<std::int16_t, std::uint32_t>
             : unpack_as<std::uint16_t, std::uint32_t>)(bytes, stride, narrow, lanes);
  } else {
    (extends ? unpack_as<std::int8_t, std::uint32_t>
             : unpack_as<std::uint8_t, std::uint32_t>)(bytes, stride, narrow, lanes);
  }
}

template <class Element, class Register>
void pack_as(const Register* row, std::byte* bytes, unsigned stride) {
  const auto pack_every = [=](auto step) {
    for_each_lane(all_lanes, [=](std::size_t lane) {
      const auto element = static_cast<Element>(row[lane]);
      std::memcpy(bytes + (lane * step), &element, sizeof element);
    });
  };
  stride == sizeof(Element) ? pack_every(std::integral_constant<unsigned, sizeof(Element)>())
                            : pack_every(stride);
}

void pack(const void* row, syntax::Type type, std::byte* bytes, unsigned stride) {
  const auto* narrow = static_cast<const std::uint32_t*>(row);
  switch (type.bits) {
    case 8: pack_as<std::uint8_t>(narrow, bytes, stride); break;
    case 16: pack_as<std::uint16_t>(narrow, bytes, stride); break;
    case 32: pack_as<std::uint32_t>(narrow, bytes, stride); break;
    default: pack_as<std::uint64_t>(static_cast<const std::uint64_t*>(row), bytes, stride);
  }
}

class Load final : public MemoryInstruction {
 public:
  explicit Load(Decoder& decoder) {
    Modifiers& modifiers = decoder.modifiers();
    take_order(decoder, false);
    const Space space = modifiers.take_space();
    modifiers.take("nc");
    const bool has_policy = modifiers.take_cache_hints();
    take_type(decoder);
    results_ = take_results(decoder);
    const syntax::Operand* place = decoder.peek();
    take_address(decoder, space, true, false);
    if (has_policy) decoder.next();
    if (space == Space::param && is_whole_register()) find_parameter(decoder, *place);
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    if (parameter_offset_) {
      std::uint64_t value = 0;
      const std::byte* parameter = warp.grid.parameters.data + *parameter_offset_;
      size_ == 8 ? std::memcpy(&value, parameter, 8) : std::memcpy(&value, parameter, 4);
      frame.fill(results_[0], lanes, value);
      warp.define(frame, results_[0], lanes);
      return;
    }
    const Access access(warp, address_, *site_, size_, lanes);
    AccessStates states;
    if (is_whole_register()) {
      load(warp, access, frame.row<std::byte>(results_[0]), states);
    } else {
      AccessBytes bytes;
      load(warp, access, bytes.data(), states);
      for (unsigned i = 0; i < count_; ++i) {
        unpack(&bytes[std::size_t{i} * type_.bytes()], size_, type_, frame.row<void>(results_[i]),
               lanes);
      }
    }
    for (unsigned i = 0; i < count_ && (warp.has_unset || states.unset_lanes != 0); ++i) {
      warp.define(frame, results_[i], lanes,
                  states.unset_at(size_, i * type_.bytes(), type_.bytes()));
    }
    if (scope_ != Scope::none) note_poll(warp, access);
    if (acquires_) warp.order.acquire(scope_);
  }

 private:
  // A kernel's parameter, read by its name, can be checked once and for all.
  void find_parameter(Decoder& decoder, const syntax::Operand& place) {
    if (address_.base.number != 0 || place.name.empty()) return;
    const std::uint64_t offset =
        decoder.names().find_symbol(place.name).value_or(Symbol{}).address + place.bits -
        parameter_window - largest_allocation;
    const std::uint64_t bytes = decoder.kernel().parameter_bytes;
    if (offset < bytes && offset + size_ <= bytes) parameter_offset_ = offset;
  }

  std::vector<Slot> results_;
  std::optional<std::uint32_t> parameter_offset_;
};

class Store final : public MemoryInstruction {
 public:
  explicit Store(Decoder& decoder) {
    take_order(decoder, false);
    const Space space = decoder.modifiers().take_space();
    const bool has_policy = decoder.modifiers().take_cache_hints();
    take_type(decoder);
    take_address(decoder, space, false, true);
    sources_ = take_sources(decoder);
    if (has_policy) decoder.next();
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    const Access access(warp, address_, *site_, size_, lanes);
    if (releases_) warp.order.release(scope_, lanes, warp.alive());
    AccessStates states;
    AccessBytes bytes;
    for (unsigned i = 0; i < count_; ++i) {
      const unsigned offset = i * type_.bytes();
      if (!is_whole_register()) pack(frame.row<void>(sources_[i]), type_, &bytes[offset], size_);
      if (warp.has_unset) states.mark(size_, offset, type_.bytes(), frame.unset(sources_[i]));
    }
    store(warp, access, is_whole_register() ? frame.row<std::byte>(sources_[0]) : bytes.data(),
          states);
  }

 private:
  std::vector<Slot> sources_;
};

class Atomic final : public MemoryInstruction {
 public:
  explicit Atomic(Decoder& decoder) {
    Modifiers& modifiers = decoder.modifiers();
    take_order(decoder, true);
    const Space space = modifiers.take_space();
    const bool has_policy = modifiers.take_cache_hints();
    Modifiers operation = modifiers;
    operation.take_vector_size();
    const std::string name = operation.take_rest();
    is_exchange_ = modifiers.take("exch");
    compares_ = modifiers.take("cas");
    take_type(decoder);
    if (modifiers.take_rest().empty() && name.ends_with("b128")) {
      is_wide_ = true;
    } else {
      in_global_ = arithmetic::find_atomic(name, false);
      in_shared_ = arithmetic::find_atomic(name, true);
    }
    if (is_wide_ && !is_exchange_ && !compares_) throw PtxError("b128 needs .cas or .exch");
    if (modifiers.opcode() == "atom") {
      polls_ = decoder.operands_left() == 0 || !decoder.is_only_mention(*decoder.peek());
      results_ = take_results(decoder);
    }
    take_address(decoder, space, true, true);
    b_ = take_sources(decoder);
    c_ = compares_ ? take_sources(decoder) : b_;
    if (has_policy) decoder.next();
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    const Access access(warp, address_, *site_, size_, lanes);
    if (releases_) warp.order.release(scope_, lanes, warp.alive());
    Span span;
    for (LaneMask left = lanes; left != 0; left &= ~span.lanes) {
      locate(warp, access, left, span);
      LaneMask unchanged = 0;
      for (const unsigned lane : EachLane(span.lanes)) {
        if (warp.has_unset || !span.region->all_set) spread_unset(warp, span, lane);
        if (!update(warp.frame(), span, lane)) unchanged |= lane_bit(lane);
      }
      finish_access(warp, span, unchanged);
    }
    if (polls_) note_poll(warp, access);
    if (acquires_) warp.order.acquire(scope_);
  }

 private:
  // Returns whether memory changed.
  [[nodiscard]] bool update(const Frame& frame, const Span& span, unsigned lane) const {
    const unsigned bytes = type_.bytes();
    const std::uint64_t kept_bits = ~std::uint64_t{0} >> (64 - type_.bits);
    std::byte* place = span.region->data + span.offsets[lane];
    const auto operate = span.region->space == Space::shared ? in_shared_ : in_global_;
    std::array<std::uint64_t, widest_access> old{};
    for (unsigned i = 0; i < count_; ++i)
      std::memcpy(&old[i], place + (std::size_t{i} * bytes), bytes);
    const bool replaces = is_wide_ && (is_exchange_ || (old[0] == frame.value(b_[0], lane) &&
                                                        old[1] == frame.value(b_[1], lane)));
    bool changed = false;
    for (unsigned i = 0; i < count_; ++i) {
      const std::uint64_t c = frame.value(c_[i], lane) & kept_bits;
      std::uint64_t value = replaces ? c : old[i];
      if (!is_wide_) value = operate(old[i], frame.value(b_[i], lane) & kept_bits, c) & kept_bits;
      std::memcpy(place + (std::size_t{i} * bytes), &value, bytes);
      changed |= value != old[i];
    }
    for (unsigned i = 0; i < results_.size(); ++i) frame.set(results_[i], lane, old[i]);
    return changed;
  }

  void spread_unset(Warp& warp, const Span& span, unsigned lane) const {
    Frame& frame = warp.frame();
    const Region& region = *span.region;
    for (unsigned i = 0; i < count_; ++i) {
      warp.require_set(frame, b_[i], lane_bit(lane), "reaches an atomic");
      warp.require_set(frame, c_[i], lane_bit(lane), "reaches an atomic");
    }
    Unset old;
    if (!region.all_set) {
      const std::span states(region.states + span.offsets[lane], size_);
      if (std::ranges::count(states, is_set) == 0) {
        old = {lane_bit(lane),
               states[0] == never_written ? origin_of_read(warp, span, lane) : states[0]};
      }
      std::ranges::fill(states, is_exchange_ ? is_set : old.origin);
    }
    for (const Slot result : results_) warp.define(frame, result, lane_bit(lane), old);
  }

  arithmetic::AtomicFunction in_global_ = nullptr;
  arithmetic::AtomicFunction in_shared_ = nullptr;
  bool is_exchange_ = false;
  bool is_wide_ = false;  // one value of 128 bits
  bool polls_ = false;
  std::vector<Slot> results_;
  std::vector<Slot> b_;
  std::vector<Slot> c_;
};

class Fence final : public Instruction {
 public:
  explicit Fence(Decoder& decoder) {
    Modifiers& modifiers = decoder.modifiers();
    const std::string_view order = modifiers.take_any({"sc", "acq_rel", "acquire", "release"});
    acquires_ = order != "release";
    releases_ = order != "acquire";
    scope_ = take_scope(modifiers);
    modifiers.take_any({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
    decoder.kernel().has_fence = true;
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    if (acquires_) warp.order.acquire(scope_);
    if (releases_) warp.order.release(scope_, lanes, warp.alive());
    warp.note_poll(0);  // a loop around a fence may be waiting for a plain variable
  }

 private:
  Scope scope_ = Scope::device;
  bool acquires_ = true;
  bool releases_ = true;
};

}  // namespace

Made make_load(Decoder& decoder) { return std::make_unique<Load>(decoder); }

Made make_store(Decoder& decoder) { return std::make_unique<Store>(decoder); }

Made make_atomic(Decoder& decoder) { return std::make_unique<Atomic>(decoder); }

Made make_fence(Decoder& decoder) {
  // These order the hardware's separate paths to memory, and there is only one here.
  if (!decoder.modifiers().take_any({"proxy", "mbarrier_init"}).empty())
    return make_nothing(decoder);
  return std::make_unique<Fence>(decoder);
}

}  // namespace gridrun::ptx
