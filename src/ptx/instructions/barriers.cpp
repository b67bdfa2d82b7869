// bar and barrier: the sixteen barriers of a block.
#include <fmt/format.h>

#include "ptx/execute/grid.hpp"
#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

class NumberedBarrier final : public BlockBarrier {
 public:
  explicit NumberedBarrier(Decoder& decoder) {
    Modifiers& modifiers = decoder.modifiers();
    modifiers.take("cta");
    modifiers.take("aligned");
    name = modifiers.require_any({"sync", "arrive", "red"});
    holds_warp = name != "arrive";
    if (name == "red") {
      reduction_ = modifiers.require_any({"popc", "and", "or"});
      modifiers.require_any({reduction_ == "popc" ? "u32" : "pred"});
      result_ = decoder.next_result(reduction_ == "popc" ? b32_type : predicate_type);
    }
    number_ = decoder.next_source(b32_type);
    const bool counts = decoder.operands_left() > (result_ ? 1 : 0);
    if (counts || !holds_warp) threads_ = decoder.next_source(b32_type);
    if (result_) vote_ = decoder.next_source(predicate_type);
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    warp.require_set(warp.frame(), vote_, lanes, "is a vote at a barrier");
    warp.wait(*this, lanes);
  }

  [[nodiscard]] LaneMask members(const Frame&, unsigned) const override { return all_lanes; }

  void meet(Warp& warp, std::span<const Split> parts) const override {
    Arrival arrival{.waits = holds_warp};
    for (const Split& part : parts) {
      // NOLINTNEXTLINE(*-static-cast-downcast)
      const auto& own = static_cast<const NumberedBarrier&>(part.previous());
      const unsigned lane = first_lane(part.lanes);
      arrival.barrier = part.frame->value(own.number_, lane);
      if (own.threads_) arrival.expected_threads = part.frame->value(own.threads_, lane);
      if (own.vote_) arrival.votes |= part.frame->predicate(own.vote_) & part.lanes;
    }
    if (arrival.barrier >= Block::barrier_count || arrival.expected_threads % warp_size != 0) {
      warp.stop(Ending::trap, first_lane(parts[0].lanes), "waits",
                fmt::format("there is no barrier {} for {} threads: there are 16, for whole warps",
                            arrival.barrier, arrival.expected_threads));
    }
    warp.block.arrive(warp, arrival);
  }

  void take_result(Warp& warp, const Split& split, Tally tally) const override {
    if (!result_) return;
    if (reduction_ == "popc") {
      split.frame->fill(result_, split.lanes, tally.in_favour);
    } else {
      const bool holds = reduction_ == "or" ? tally.in_favour > 0 : tally.in_favour == tally.voters;
      assign_lanes(split.frame->predicate(result_), holds ? all_lanes : 0, split.lanes);
    }
    warp.define(*split.frame, result_, split.lanes);
  }

 private:
  std::string_view reduction_;
  Slot result_;
  Slot number_;
  Slot threads_;
  Slot vote_;
};

}  // namespace

Made make_barrier(Decoder& decoder) {
  if (decoder.modifiers().take("cluster")) throw PtxError("clusters are not supported");
  if (decoder.modifiers().take("warp")) return make_warp_barrier(decoder);
  return std::make_unique<NumberedBarrier>(decoder);
}

}  // namespace gridrun::ptx
