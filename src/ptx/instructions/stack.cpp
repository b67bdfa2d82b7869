// alloca, stacksave and stackrestore: local arrays whose size is known only when they are made.
#include <fmt/format.h>

#include <bit>

#include "ptx/execute/grid.hpp"
#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

Address address_in(const Frame& frame, std::uint64_t offset) {
  return frame.locals.address - local_window + offset;
}

class Allocate final : public Instruction {
 public:
  Allocate(Decoder& decoder, syntax::Type type)
      : result_(decoder.next_result(type)), bytes_(decoder.next_source(type)) {
    if (decoder.peek()) alignment_ = decoder.next_integer();
    if (!std::has_single_bit(alignment_) || alignment_ > largest_small_array) {
      throw PtxError(fmt::format("'{}' cannot align to {} bytes", decoder.name(), alignment_));
    }
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    warp.require_set(frame, bytes_, lanes, "becomes a size");
    for (const unsigned lane : EachLane(lanes)) {
      const std::uint64_t start = round_up(frame.stack_top(lane), alignment_);
      const std::uint64_t bytes = frame.value(bytes_, lane);
      if (bytes > largest_small_array - start) {
        warp.stop(Ending::trap, lane, "allocates",
                  fmt::format("the stack overflows, with an alloca of {} bytes", bytes));
      }
      frame.set_stack_top(lane, start + bytes);
      frame.set(result_, lane, address_in(frame, start));
    }
    warp.define(frame, result_, lanes);
  }

 private:
  Slot result_;
  Slot bytes_;
  std::uint64_t alignment_ = 8;
};

class SaveStack final : public Instruction {
 public:
  explicit SaveStack(Slot result) : result_(result) {}

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    for (const unsigned lane : EachLane(lanes)) {
      frame.set(result_, lane, address_in(frame, frame.stack_top(lane)));
    }
    warp.define(frame, result_, lanes);
  }

 private:
  Slot result_;
};

class RestoreStack final : public Instruction {
 public:
  explicit RestoreStack(Slot saved) : saved_(saved) {}

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    for (const unsigned lane : EachLane(lanes)) {
      const std::uint64_t top = frame.value(saved_, lane) - address_in(frame, 0);
      if (top < frame.function.local_bytes || top > frame.locals.size) {
        warp.stop(Ending::invalid_address, lane, "restores it",
                  "the stack is given a pointer that stacksave did not return");
      }
      frame.set_stack_top(lane, top);
    }
  }

 private:
  Slot saved_;
};

}  // namespace

Made make_stack_change(Decoder& decoder) {
  const syntax::Type type =
      decoder.modifiers().require_any({"u32", "u64"}) == "u32" ? b32_type : b64_type;
  const std::string_view opcode = decoder.modifiers().opcode();
  if (opcode == "alloca") return std::make_unique<Allocate>(decoder, type);
  if (opcode == "stacksave") return std::make_unique<SaveStack>(decoder.next_result(type));
  return std::make_unique<RestoreStack>(decoder.next_source(type));
}

}  // namespace gridrun::ptx
