// mbarrier objects, and the asynchronous copies that they often wait for.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "ptx/execute/access.hpp"
#include "ptx/execute/grid.hpp"
#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

// The address of an mbarrier. Its state is kept beside the block's memory, not in it.
class BarrierOperand {
 public:
  BarrierOperand() = default;
  BarrierOperand(Decoder& decoder, Space space)
      : address_(decoder.next_address(space)),
        site_(&decoder.add_site({.reads = true, .element_size = 8}, Space::shared)) {}

  [[nodiscard]] Address address(Warp& warp, unsigned lane) const {
    const Access access(warp, address_, *site_, 8, lane_bit(lane));
    Span span;
    locate(warp, access, access.lanes, span);
    return access.addresses[lane];
  }

  [[nodiscard]] PhaseBarrier& find(Warp& warp, unsigned lane) const {
    const auto found = warp.block.phase_barriers.find(address(warp, lane));
    if (found == warp.block.phase_barriers.end()) {
      warp.stop(Ending::trap, lane, "uses it", "an mbarrier has not been initialised");
    }
    return found->second;
  }

 private:
  AddressOperand address_;
  const Site* site_ = nullptr;
};

void end_phase_if_complete(Warp& warp, PhaseBarrier& barrier) {
  ++warp.block.changes;
  if (barrier.pending > 0 || barrier.pending_bytes != 0) return;
  ++barrier.phase;
  barrier.pending = barrier.expected;
  barrier.completed = barrier.arrived;
}

// The state that an arrival returns has the number of its phase in the low word, and the count that
// was pending in the high one.
constexpr int pending_shift = 32;

class PhaseBarrierInstruction final : public Instruction {
 public:
  explicit PhaseBarrierInstruction(Decoder& decoder) {
    Modifiers& modifiers = decoder.modifiers();
    action_ = modifiers.require_any({"init", "inval", "arrive", "arrive_drop", "test_wait",
                                     "try_wait", "expect_tx", "complete_tx"});
    arrives_ = action_.starts_with("arrive");
    waits_ = action_.ends_with("wait");
    expects_bytes_ = arrives_ && modifiers.take("expect_tx");
    by_parity_ = waits_ && modifiers.take("parity");
    modifiers.take("noComplete");
    orders_ = modifiers.take_any({"relaxed", "release", "acquire"}) != "relaxed";
    modifiers.take_any({"cta", "cluster"});
    modifiers.require_any({"b64"});
    if (arrives_ || waits_) result_ = decoder.next_result(waits_ ? predicate_type : b64_type);
    barrier_ = BarrierOperand(decoder, modifiers.take_space());
    const bool takes_state = waits_ && !by_parity_;
    operand_ = decoder.peek() ? decoder.next_source(takes_state ? b64_type : b32_type)
                              : decoder.constant(1, 32);
    if (action_ == "try_wait" && decoder.peek()) decoder.next();  // how long it may sleep
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    const Clock past = arrives_ && orders_ ? warp.order.past(lanes, warp.alive()) : Clock();
    for (const unsigned lane : EachLane(lanes)) {
      const auto operand = static_cast<std::int64_t>(frame.value(operand_, lane));
      if (action_ == "init") {
        warp.block.phase_barriers[barrier_.address(warp, lane)] = {operand, operand};
      } else if (action_ == "inval") {
        warp.block.phase_barriers.erase(barrier_.address(warp, lane));
      } else if (waits_) {
        test(warp, lane, operand);
      } else {
        change(warp, lane, operand, past);
      }
    }
    if (result_) warp.define(frame, result_, lanes);
  }

 private:
  void test(Warp& warp, unsigned lane, std::uint32_t phase) const {
    const PhaseBarrier& barrier = barrier_.find(warp, lane);
    const std::uint32_t difference = barrier.phase ^ phase;
    const bool over = (by_parity_ ? difference % 2 : difference) != 0;
    assign_lanes(warp.frame().predicate(result_), over ? all_lanes : 0, lane_bit(lane));
    if (over && orders_) warp.order.knowledge.acquire(barrier.completed);
    if (!over) warp.note_poll(barrier.phase);
  }

  void change(Warp& warp, unsigned lane, std::int64_t operand, const Clock& past) const {
    PhaseBarrier& barrier = barrier_.find(warp, lane);
    if (action_ == "expect_tx" || expects_bytes_) barrier.pending_bytes += operand;
    if (action_ == "complete_tx") barrier.pending_bytes -= operand;
    if (arrives_) {
      const std::int64_t count = expects_bytes_ ? 1 : operand;
      warp.frame().set(
          result_, lane,
          barrier.pending << pending_shift | static_cast<std::uint32_t>(barrier.phase));
      barrier.arrived.join(past);
      barrier.pending -= count;
      if (action_ == "arrive_drop") barrier.expected -= count;
    }
    end_phase_if_complete(warp, barrier);
  }

  std::string_view action_;
  bool arrives_ = false;
  bool waits_ = false;
  bool expects_bytes_ = false;
  bool by_parity_ = false;
  bool orders_ = true;
  Slot result_;
  BarrierOperand barrier_;
  Slot operand_;
};

class PendingCount final : public Instruction {
 public:
  explicit PendingCount(Decoder& decoder)
      : result_(decoder.next_result(b32_type)), state_(decoder.next_source(b64_type)) {
    decoder.modifiers().require_any({"b64"});
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    Frame& frame = warp.frame();
    for (const unsigned lane : EachLane(lanes))
      frame.set(result_, lane, frame.value(state_, lane) >> pending_shift);
    warp.define(frame, result_, lanes, frame.unset(state_));
  }

 private:
  Slot result_;
  Slot state_;
};

// The source is read at once, but the target is unset until the copy has been waited for.
class StartCopy final : public Instruction {
 public:
  explicit StartCopy(Decoder& decoder) {
    Modifiers& modifiers = decoder.modifiers();
    const bool has_policy = modifiers.take_cache_hints();
    to_ = decoder.next_address(modifiers.take_space());
    from_ = decoder.next_address(modifiers.take_space());
    size_ = decoder.next_integer();
    if (size_ != 4 && size_ != 8 && size_ != 16) throw PtxError("cp.async copies 4, 8 or 16 bytes");
    read_ = &decoder.add_site({.reads = true, .element_size = 4}, from_.space);
    write_ = &decoder.add_site({.writes = true, .element_size = 4}, to_.space);
    if (decoder.operands_left() > (has_policy ? 1 : 0)) {
      const auto slot = decoder.names().find_register(decoder.peek()->name);
      limit_ = decoder.next_source(slot && slot->bits == 1 ? predicate_type : b32_type);
    }
    if (has_policy) decoder.next();
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    if (warp.pending_copies.size() >= most_pending_copies) {
      warp.refuse("a warp starts more asynchronous copies than can be kept, and waits for none");
    }
    const Access target(warp, to_, *write_, size_, lanes);
    PendingCopy& copy = warp.pending_copies.emplace_back();
    copy = {write_, static_cast<unsigned>(size_), lanes, target.addresses, warp.committed_groups};
    read_source(warp, lanes, copy);
    const auto what = [] { return "an asynchronous copy is read before it is waited for"; };
    AccessStates in_flight;
    in_flight.mark(size_, 0, size_,
                   {lanes, warp.origin_here(first_lane(lanes), "copies", "", what)});
    store(warp, target, copy.bytes.data(), in_flight);
  }

 private:
  static constexpr std::size_t most_pending_copies = 1 << 14;

  // The rest of the target is filled with zeros.
  [[nodiscard]] std::uint64_t bytes_to_read(const Frame& frame, unsigned lane) const {
    if (limit_.bits == 1) return has_lane(frame.predicate(limit_), lane) ? 0 : size_;
    return limit_ ? std::min(frame.value(limit_, lane), size_) : size_;
  }

  void read_source(Warp& warp, LaneMask lanes, PendingCopy& copy) const {
    const Frame& frame = warp.frame();
    const LaneMask whole =
        lanes_where(lanes, [&](unsigned lane) { return bytes_to_read(frame, lane) == size_; });
    const Access source(warp, from_, *read_, size_, whole);
    AccessStates states;
    load(warp, source, copy.bytes.data(), states);
    copy.unset_lanes = states.unset_lanes;
    if (states.unset_lanes != 0) copy.states = states.states;
    for (const unsigned lane : EachLane(lanes & ~whole)) {
      Access one_byte(*read_, from_.space, 1, lane_bit(lane));
      for (std::uint64_t byte = 0; byte < bytes_to_read(frame, lane); ++byte) {
        one_byte.addresses.fill(source.addresses[lane] + byte);
        Lanes<std::byte> bytes{};
        load(warp, one_byte, bytes.data(), states);
        copy.bytes[(lane * size_) + byte] = bytes[lane];
      }
    }
  }

  AddressOperand to_;
  AddressOperand from_;
  std::uint64_t size_ = 0;
  Slot limit_;  // a count of bytes, or a predicate that means none
  const Site* read_ = nullptr;
  const Site* write_ = nullptr;
};

// Finishes the lanes' copies, but for those of the latest `groups_left` groups; -1 also finishes
// those that are in no group yet.
void finish_copies(Warp& warp, LaneMask lanes, std::int64_t groups_left) {
  for (PendingCopy& copy : warp.pending_copies) {
    const LaneMask due = lanes_where(copy.lanes & lanes, [&](unsigned lane) {
      return std::cmp_greater(warp.committed_groups[lane] - copy.groups[lane], groups_left);
    });
    if (due == 0) continue;
    Access target(*copy.site, Space::shared, copy.size, due);
    target.addresses = copy.addresses;
    store(warp, target, copy.bytes.data(), {copy.unset_lanes, copy.states});
    copy.lanes &= ~due;
  }
  std::erase_if(warp.pending_copies, [](const PendingCopy& copy) { return copy.lanes == 0; });
}

class CommitCopies final : public Instruction {
 public:
  void execute(Warp& warp, LaneMask lanes) const override {
    for (const unsigned lane : EachLane(lanes)) ++warp.committed_groups[lane];
  }
};

class AwaitCopies final : public Instruction {
 public:
  explicit AwaitCopies(std::int64_t groups_left) : groups_left_(groups_left) {}

  void execute(Warp& warp, LaneMask lanes) const override {
    finish_copies(warp, lanes, groups_left_);
  }

 private:
  std::int64_t groups_left_;
};

class ArriveAfterCopies final : public Instruction {
 public:
  explicit ArriveAfterCopies(Decoder& decoder)
      : counts_(decoder.modifiers().take("noinc")),
        barrier_(decoder, decoder.modifiers().take_space()) {
    decoder.modifiers().require_any({"arrive"});
    decoder.modifiers().require_any({"b64"});
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    finish_copies(warp, lanes, -1);
    const Clock past = warp.order.past(lanes, warp.alive());
    for (const unsigned lane : EachLane(lanes)) {
      PhaseBarrier& barrier = barrier_.find(warp, lane);
      barrier.arrived.join(past);
      if (counts_) --barrier.pending;
      end_phase_if_complete(warp, barrier);
    }
  }

 private:
  bool counts_;
  BarrierOperand barrier_;
};

// cp.async.bulk, which cuda::memcpy_async uses for aligned data. It is done at once.
class BulkCopy final : public Instruction {
 public:
  explicit BulkCopy(Decoder& decoder) {
    Modifiers& modifiers = decoder.modifiers();
    const bool has_policy = modifiers.take_cache_hints();
    signals_ =
        modifiers.require_any({"mbarrier::complete_tx::bytes", "bulk_group"}) != "bulk_group";
    to_ = decoder.next_address(modifiers.take_space());
    from_ = decoder.next_address(modifiers.take_space());
    size_ = decoder.next_source(b32_type);
    if (signals_) barrier_ = BarrierOperand(decoder, Space::shared);
    read_ = &decoder.add_site({.reads = true, .element_size = 4}, from_.space);
    write_ = &decoder.add_site({.writes = true, .element_size = 4}, to_.space);
    if (has_policy) decoder.next();
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    for (const unsigned lane : EachLane(lanes)) {
      const std::uint64_t size = warp.frame().value(size_, lane);
      Access source(warp, from_, *read_, widest_access, lane_bit(lane));
      Access target(warp, to_, *write_, widest_access, lane_bit(lane));
      for (std::uint64_t done = 0; done < size; done += widest_access) {
        AccessBytes bytes;
        AccessStates states;
        load(warp, source, bytes.data(), states);
        store(warp, target, bytes.data(), states);
        source.addresses[lane] += widest_access;
        target.addresses[lane] += widest_access;
      }
      if (!signals_) continue;
      PhaseBarrier& barrier = barrier_.find(warp, lane);
      barrier.arrived.join(warp.order.past(lane_bit(lane), warp.alive()));
      barrier.pending_bytes -= static_cast<std::int64_t>(size);
      end_phase_if_complete(warp, barrier);
    }
  }

 private:
  bool signals_ = false;
  AddressOperand to_;
  AddressOperand from_;
  Slot size_;
  BarrierOperand barrier_;
  const Site* read_ = nullptr;
  const Site* write_ = nullptr;
};

}  // namespace

Made make_phase_barrier(Decoder& decoder) {
  if (decoder.modifiers().take("pending_count")) return std::make_unique<PendingCount>(decoder);
  return std::make_unique<PhaseBarrierInstruction>(decoder);
}

Made make_async_copy(Decoder& decoder) {
  Modifiers& modifiers = decoder.modifiers();
  if (modifiers.take("tensor") || modifiers.take("reduce")) {
    throw PtxError(fmt::format("the instruction '{}' is not supported", decoder.name()));
  }
  modifiers.require_any({"async"});
  if (modifiers.take("bulk")) {
    const bool copies = modifiers.take_any({"commit_group", "wait_group", "prefetch"}).empty();
    return copies ? std::make_unique<BulkCopy>(decoder) : make_nothing(decoder);
  }
  if (modifiers.take("commit_group")) return std::make_unique<CommitCopies>();
  if (modifiers.take("wait_group")) return std::make_unique<AwaitCopies>(decoder.next_integer());
  if (modifiers.take("wait_all")) return std::make_unique<AwaitCopies>(-1);
  if (modifiers.take("mbarrier")) return std::make_unique<ArriveAfterCopies>(decoder);
  return std::make_unique<StartCopy>(decoder);
}

}  // namespace gridrun::ptx
