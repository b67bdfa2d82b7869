// Branches, calls and endings.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "ptx/execute/grid.hpp"
#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

class Jump final : public Instruction {
 public:
  explicit Jump(Label label) : label_(label) {}

  void execute(Warp& warp, LaneMask lanes) const override { warp.jump(lanes, label_); }
  [[nodiscard]] Exits exits() const override { return {{label_}, false}; }

 private:
  Label label_;
};

// Calls visit(value, lanes) for each value that a register has among `lanes`.
template <class Visit>
void for_each_value(const Frame& frame, Slot slot, LaneMask lanes, const Visit& visit) {
  while (lanes != 0) {
    const std::uint64_t value = frame.value(slot, first_lane(lanes));
    const LaneMask alike =
        lanes_where(lanes, [&](unsigned lane) { return frame.value(slot, lane) == value; });
    visit(value, alike);
    lanes &= ~alike;
  }
}

class IndexedJump final : public Instruction {
 public:
  explicit IndexedJump(Decoder& decoder) : index_(decoder.next_source(b32_type)) {
    decoder.modifiers().require_any({"idx"});
    decoder.modifiers().take("uni");
    for (const syntax::Operand& target : decoder.names().label_list(decoder.next().name).operands) {
      labels_.push_back(decoder.names().label(target.name));
    }
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    warp.require_set(warp.frame(), index_, lanes, "decides a branch");
    for_each_value(warp.frame(), index_, lanes, [&](std::uint64_t index, LaneMask alike) {
      if (index >= labels_.size()) {
        warp.stop(Ending::trap, first_lane(alike), "jumps", "a jump is outside its table");
      }
      warp.jump(alike, labels_[index]);
    });
  }
  [[nodiscard]] Exits exits() const override { return {labels_, false}; }

 private:
  Slot index_;
  std::vector<Label> labels_;
};

void pass_values(Warp& warp, LaneMask lanes, Frame& from, std::span<const Passed> sources,
                 Frame& to, std::span<const Passed> targets) {
  for (std::size_t i = 0; i < std::min(sources.size(), targets.size()); ++i) {
    const std::size_t size = std::min(sources[i].size, targets[i].size);
    if (size == 0) continue;
    const Unset unset = from.unset(sources[i].slot);
    if (targets[i].slot) warp.define(to, targets[i].slot, lanes, unset);
    for (const unsigned lane : EachLane(lanes)) {
      std::memcpy(to.data_of(targets[i], lane), from.data_of(sources[i], lane), size);
      ByteState* states = to.states_of(targets[i], lane);
      if (!states) continue;
      if (const ByteState* source_states = from.states_of(sources[i], lane)) {
        // nvcc leaves out the store of an argument or a result that is never used.
        std::replace_copy(source_states, source_states + size, states, never_written, is_set);
      } else {
        std::fill_n(states, size, has_lane(unset.lanes, lane) ? unset.origin : is_set);
      }
    }
  }
}

class Call final : public Instruction {
 public:
  explicit Call(Decoder& decoder) {
    decoder.modifiers().take("uni");
    results_ = take_list(decoder);
    const syntax::Operand& target = decoder.next();
    arguments_ = take_list(decoder);
    decoder.skip_operands();  // a prototype, or a list of the possible targets
    Linkage& linkage = decoder.linkage();
    if (decoder.names().find_register(target.name)) {
      pointer_ = decoder.source(target, b64_type);
      for (const syntax::Function& function : linkage.module.syntax().functions) {
        if (!function.is_kernel && linkage.module.is_address_taken(function.name)) {
          linkage.function_at(linkage.module.address_of(function.name).value_or(0));
        }
      }
      return;
    }
    const Address address = linkage.module.address_of(target.name).value_or(0);
    const syntax::Function* declaration = linkage.module.function_at(address);
    if (!declaration || declaration->is_kernel) {
      throw PtxError(fmt::format("'{}' is not a function that can be called", target.name));
    }
    if (declaration->body.empty() && !is_built_in(target.name)) {
      throw PtxError(fmt::format("device code calls '{}', which is not defined in this file",
                                 source_name(target.name)));
    }
    callee_ = &linkage.function_at(address);
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    if (callee_) {
      enter(warp, lanes, *callee_);
      return;
    }
    warp.require_set(warp.frame(), pointer_, lanes, "becomes an address");
    for_each_value(warp.frame(), pointer_, lanes, [&](Address address, LaneMask alike) {
      const Kernel& kernel = warp.grid.kernel;
      const auto callee = kernel.functions.find(address);
      if (callee == kernel.functions.end() || &callee->second == kernel.entry) {
        warp.stop(Ending::invalid_address, first_lane(alike), "calls",
                  "a pointer that is called does not point to a device function");
      }
      enter(warp, alike, callee->second);
    });
  }

 private:
  static std::vector<Passed> take_list(Decoder& decoder) {
    std::vector<Passed> list;
    if (!decoder.peek() || decoder.peek()->kind != syntax::Operand::Kind::list) return list;
    for (const syntax::Operand& item : decoder.next().items) {
      if (item.name.empty()) {
        list.push_back({decoder.constant(item.bits, 64), 0, 8});
      } else {
        decoder.names().add_passed(item.name, list);
      }
    }
    return list;
  }

  void enter(Warp& warp, LaneMask lanes, const Function& function) const {
    Frame& callee = warp.call(lanes, function, results_);
    pass_values(warp, lanes, warp.frame(), arguments_, callee, function.parameters);
  }

  const Function* callee_ = nullptr;
  Slot pointer_;
  std::vector<Passed> results_;
  std::vector<Passed> arguments_;
};

class End final : public Instruction {
 public:
  enum class Kind : std::uint8_t { function, thread, launch };
  explicit End(Kind kind) : kind_(kind) {}

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    if (kind_ == Kind::launch) {
      warp.stop(Ending::trap, first_lane(lanes), "traps", "the kernel stops itself with a trap");
    } else if (kind_ == Kind::thread || !frame.caller) {
      warp.exit(lanes);
    } else {
      pass_values(warp, lanes, frame, frame.function.results, *frame.caller, frame.results_to);
      warp.leave_function(lanes);
    }
  }
  [[nodiscard]] Exits exits() const override { return {{}, false}; }

 private:
  Kind kind_;
};

class Sleep final : public Instruction {
 public:
  explicit Sleep(Decoder& decoder) : nanoseconds_(decoder.next_source(b32_type)) {
    decoder.modifiers().require_any({"u32"});
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    constexpr std::uint64_t longest = 1'000'000;
    warp.block.nanoseconds_slept +=
        std::min(warp.frame().value(nanoseconds_, first_lane(lanes)), longest);
  }

 private:
  Slot nanoseconds_;
};

class Refusal final : public Instruction {
 public:
  explicit Refusal(Unsupported unsupported) : unsupported_(std::move(unsupported)) {}

  void execute(Warp& warp, LaneMask) const override { warp.grid.refuse(unsupported_); }

 private:
  Unsupported unsupported_;
};

}  // namespace

Made make_jump(Label label) { return std::make_unique<Jump>(label); }

Made make_branch(Decoder& decoder) {
  decoder.modifiers().take("uni");
  return make_jump(decoder.names().label(decoder.next().name));
}

Made make_indexed_branch(Decoder& decoder) { return std::make_unique<IndexedJump>(decoder); }

Made make_call(Decoder& decoder) { return std::make_unique<Call>(decoder); }

Made make_return() { return std::make_unique<End>(End::Kind::function); }

Made make_ending(Decoder& decoder) {
  const std::string_view opcode = decoder.modifiers().opcode();
  decoder.modifiers().take("uni");
  if (opcode == "ret") return make_return();
  return std::make_unique<End>(opcode == "exit" ? End::Kind::thread : End::Kind::launch);
}

Made make_sleep(Decoder& decoder) { return std::make_unique<Sleep>(decoder); }

Made make_refusal(Unsupported unsupported) {
  return std::make_unique<Refusal>(std::move(unsupported));
}

}  // namespace gridrun::ptx
