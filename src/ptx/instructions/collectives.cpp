// Instructions through which the lanes of a warp trade values.
#include <fmt/format.h>

#include <utility>

#include "numeric/simd.hpp"
#include "ptx/arithmetic/arithmetic.hpp"
#include "ptx/execute/grid.hpp"
#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

// The operands of all the lanes that have met, wherever each of them is, and their results.
struct Exchange {
  LaneMask lanes = 0;
  Lanes<LaneMask> members;  // each lane's, among those that are here
  Lanes<std::uint64_t> a;   // a predicate is 0 or 1
  Lanes<std::uint32_t> b;
  Lanes<std::uint32_t> c;
  Unset unset;  // of `a`, and then of the results
  Lanes<std::uint64_t> value;
  LaneMask predicate = 0;

  // For results that depend on every member.
  void spread_unset() {
    const LaneMask sources = unset.lanes;
    if (sources == 0) return;
    unset.lanes = lanes_where(lanes, [&](unsigned lane) { return (members[lane] & sources) != 0; });
  }
};

class Collective : public Meeting {
 public:
  void execute(Warp& warp, LaneMask lanes) const final {
    for (const Slot slot : {members_, b_, c_}) {
      warp.require_set(warp.frame(), slot, lanes, "chooses a lane");
    }
    warp.wait(*this, lanes);
  }

  [[nodiscard]] LaneMask members(const Frame& frame, unsigned lane) const final {
    return frame.value(members_, lane);
  }

  void meet(Warp& warp, std::span<const Split> parts) const final {
    Exchange exchange;
    for (const Split& part : parts) exchange.lanes |= part.lanes;
    for (const Split& part : parts) copy_at(part).give(*part.frame, part.lanes, exchange);
    compute(warp, exchange);
    for (const Split& part : parts) copy_at(part).take(warp, *part.frame, part.lanes, exchange);
  }

 protected:
  explicit Collective(Decoder& decoder) {
    name = decoder.name();
    decoder.modifiers().require_any({"sync"});
  }

  Slot value_;
  Slot predicate_;
  Slot a_;
  Slot b_;
  Slot c_;
  Slot members_;

 private:
  virtual void compute(Warp& warp, Exchange& exchange) const = 0;

  static const Collective& copy_at(const Split& split) {
    return static_cast<const Collective&>(split.previous());  // NOLINT(*-static-cast-downcast)
  }

  void give(Frame& frame, LaneMask lanes, Exchange& exchange) const {
    const auto copy = [lanes](const auto* from, auto& to) {
      for_each_lane(lanes, [&](std::size_t lane) { to[lane] = from[lane]; });
    };
    for_each_lane(lanes, [&, members = frame.row<LaneMask>(members_), here = exchange.lanes](
                             std::size_t lane) { exchange.members[lane] = members[lane] & here; });
    if (a_.wide()) {
      copy(frame.row<std::uint64_t>(a_), exchange.a);
    } else if (a_.bits > 1) {
      copy(frame.row<std::uint32_t>(a_), exchange.a);
    } else if (a_) {
      for (const unsigned lane : EachLane(lanes)) {
        exchange.a[lane] = has_lane(frame.predicate(a_), lane) ? 1 : 0;
      }
    }
    if (b_) copy(frame.row<std::uint32_t>(b_), exchange.b);
    if (c_) copy(frame.row<std::uint32_t>(c_), exchange.c);
    exchange.unset.assign(frame.unset(a_), lanes);
  }

  void take(Warp& warp, Frame& frame, LaneMask lanes, const Exchange& exchange) const {
    if (value_) {
      const auto copy_to = [&](auto* row) {
        for_each_lane(lanes, [&](std::size_t lane) { row[lane] = exchange.value[lane]; });
      };
      value_.wide() ? copy_to(frame.row<std::uint64_t>(value_))
                    : copy_to(frame.row<std::uint32_t>(value_));
      warp.define(frame, value_, lanes, exchange.unset);
    }
    if (predicate_) {
      assign_lanes(frame.predicate(predicate_), exchange.predicate, lanes);
      warp.define(frame, predicate_, lanes, value_ ? Unset{} : exchange.unset);
    }
  }
};

class Shuffle final : public Collective {
 public:
  explicit Shuffle(Decoder& decoder)
      : Collective(decoder),
        mode_(decoder.modifiers().require_any({"up", "down", "bfly", "idx"})[0]) {
    decoder.modifiers().require_any({"b32"});
    std::tie(value_, predicate_) = decoder.next_results(b32_type, predicate_type);
    for (Slot* slot : {&a_, &b_, &c_, &members_}) *slot = decoder.next_source(b32_type);
  }

 private:
  // Fills in the lane that each one reads, which is itself if the other is out of range. Returns
  // the lanes whose other is in range.
  [[nodiscard]] LaneMask find_sources(const Exchange& exchange, Lanes<int>& sources) const {
    return vectorised([&, mode = mode_] {
      LaneMask found = 0;
#pragma omp simd reduction(| : found)
      for (int lane = 0; lane < int{warp_size}; ++lane) {
        const int distance = static_cast<int>(exchange.b[lane] % warp_size);
        const int segment = static_cast<int>((exchange.c[lane] >> 8) % warp_size);
        const int limit =
            (lane & segment) | (static_cast<int>(exchange.c[lane] % warp_size) & ~segment);
        int source = (lane & segment) | (distance & ~segment);
        if (mode == 'u') source = lane - distance;
        if (mode == 'd') source = lane + distance;
        if (mode == 'b') source = lane ^ distance;
        const int room = mode == 'u' ? source - limit : limit - source;
        sources[lane] = room >= 0 ? source : lane;
        found |= LaneMask{room >= 0} << lane;
      }
      return found;
    });
  }

  void compute(Warp& warp, Exchange& exchange) const override {
    for (const unsigned lane : EachLane(~exchange.lanes)) {
      exchange.a[lane] = exchange.b[lane] = exchange.c[lane] = 0;
    }
    Lanes<int> sources;
    exchange.predicate = find_sources(exchange, sources);
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      exchange.value[lane] = exchange.a[sources[lane]];
    }
    const auto readers_of = [&](LaneMask lanes) {
      return lanes_where(lanes == 0 ? 0 : exchange.lanes,
                         [&](unsigned lane) { return has_lane(lanes, sources[lane]); });
    };
    const LaneMask from_absent = readers_of(~exchange.lanes);
    exchange.unset.lanes = readers_of(exchange.unset.lanes);
    if (from_absent == 0) return;
    const auto what = [] { return "a shuffle reads a lane that does not take part"; };
    exchange.unset |=
        {from_absent, warp.origin_here(first_lane(from_absent), "shuffles", "", what)};
  }

  char mode_;
};

class Vote final : public Collective {
 public:
  explicit Vote(Decoder& decoder)
      : Collective(decoder),
        mode_(decoder.modifiers().require_any({"all", "any", "uni", "ballot"})) {
    if (mode_ == "ballot") {
      decoder.modifiers().require_any({"b32"});
      value_ = decoder.next_result(b32_type);
    } else {
      decoder.modifiers().require_any({"pred"});
      predicate_ = decoder.next_result(predicate_type);
    }
    a_ = decoder.next_source(predicate_type);
    members_ = decoder.next_source(b32_type);
  }

 private:
  void compute(Warp&, Exchange& exchange) const override {
    const LaneMask votes =
        lanes_where(exchange.lanes, [&](unsigned lane) { return exchange.a[lane] != 0; });
    LaneMask all = 0;
    LaneMask any = 0;
    for (const unsigned lane : EachLane(exchange.lanes)) {
      exchange.value[lane] = votes & exchange.members[lane];
      all |= LaneMask{exchange.value[lane] == exchange.members[lane]} << lane;
      any |= LaneMask{exchange.value[lane] != 0} << lane;
    }
    exchange.predicate = mode_ == "any" ? any : all;
    if (mode_ == "uni") exchange.predicate |= ~any;
    // Each bit of a ballot is one lane's, and code often looks only at some.
    if (mode_ != "ballot") exchange.spread_unset();
  }

  std::string_view mode_;
};

class Match final : public Collective {
 public:
  explicit Match(Decoder& decoder)
      : Collective(decoder), needs_all_(decoder.modifiers().require_any({"any", "all"}) == "all") {
    const bool wide = decoder.modifiers().require_any({"b32", "b64"}) == "b64";
    std::tie(value_, predicate_) = decoder.next_results(b32_type, predicate_type);
    a_ = decoder.next_source(wide ? b64_type : b32_type);
    members_ = decoder.next_source(b32_type);
  }

 private:
  void compute(Warp&, Exchange& exchange) const override {
    for (const unsigned lane : EachLane(exchange.lanes)) {
      const LaneMask alike = lanes_where(exchange.members[lane], [&](unsigned other) {
        return exchange.a[other] == exchange.a[lane];
      });
      const bool all = alike == exchange.members[lane];
      exchange.value[lane] = needs_all_ && !all ? 0 : alike;
      exchange.predicate |= LaneMask{all} << lane;
    }
  }

  bool needs_all_;
};

class Reduction final : public Collective {
 public:
  explicit Reduction(Decoder& decoder) : Collective(decoder) {
    Modifiers& modifiers = decoder.modifiers();
    const std::string_view operation =
        modifiers.require_any({"add", "min", "max", "and", "or", "xor"});
    const std::string_view type = modifiers.require_any({"u32", "s32", "b32"});
    combine_ = arithmetic::find_atomic(fmt::format("{}.{}", operation, type), false);
    value_ = decoder.next_result(b32_type);
    a_ = decoder.next_source(b32_type);
    members_ = decoder.next_source(b32_type);
  }

 private:
  void compute(Warp&, Exchange& exchange) const override {
    LaneMask reduced = 0;
    std::uint64_t total = 0;
    for (const unsigned lane : EachLane(exchange.lanes)) {
      const LaneMask members = exchange.members[lane] | lane_bit(lane);
      if (members != std::exchange(reduced, members)) {
        total = exchange.a[lane];
        for (const unsigned other : EachLane(members & ~lane_bit(lane))) {
          total = static_cast<std::uint32_t>(combine_(total, exchange.a[other], 0));
        }
      }
      exchange.value[lane] = total;
    }
    exchange.spread_unset();
  }

  arithmetic::AtomicFunction combine_;
};

class Election final : public Collective {
 public:
  explicit Election(Decoder& decoder) : Collective(decoder) {
    std::tie(value_, predicate_) = decoder.next_results(b32_type, predicate_type);
    members_ = decoder.next_source(b32_type);
  }

 private:
  void compute(Warp&, Exchange& exchange) const override {
    for (const unsigned lane : EachLane(exchange.lanes)) {
      exchange.value[lane] = first_lane(exchange.members[lane]);
      exchange.predicate |= LaneMask{exchange.value[lane] == lane} << lane;
    }
  }
};

class WarpBarrier final : public Collective {
 public:
  explicit WarpBarrier(Decoder& decoder) : Collective(decoder) {
    members_ = decoder.next_source(b32_type);
  }

 private:
  void compute(Warp& warp, Exchange& exchange) const override {
    for (LaneMask left = exchange.lanes; left != 0;) {
      const LaneMask group = exchange.members[first_lane(left)] | lane_bit(first_lane(left));
      warp.order.synchronise(group, warp.alive());
      left &= ~group;
    }
  }
};

class ActiveMask final : public Instruction {
 public:
  explicit ActiveMask(Decoder& decoder) : result_(decoder.next_result(b32_type)) {
    decoder.modifiers().require_any({"b32"});
  }

  void execute(Warp& warp, LaneMask lanes) const override {
    warp.frame().fill(result_, lanes, lanes);
    warp.define(warp.frame(), result_, lanes);
  }

 private:
  Slot result_;
};

}  // namespace

Made make_shuffle(Decoder& decoder) { return std::make_unique<Shuffle>(decoder); }
Made make_vote(Decoder& decoder) { return std::make_unique<Vote>(decoder); }
Made make_match(Decoder& decoder) { return std::make_unique<Match>(decoder); }
Made make_reduction(Decoder& decoder) { return std::make_unique<Reduction>(decoder); }
Made make_election(Decoder& decoder) { return std::make_unique<Election>(decoder); }
Made make_warp_barrier(Decoder& decoder) { return std::make_unique<WarpBarrier>(decoder); }
Made make_active_mask(Decoder& decoder) { return std::make_unique<ActiveMask>(decoder); }

}  // namespace gridrun::ptx
