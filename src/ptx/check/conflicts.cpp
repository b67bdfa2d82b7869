// Decides what kind of finding a conflict is, and words it.
#include <fmt/format.h>

#include <optional>

#include "ptx/check/races.hpp"
#include "ptx/execute/grid.hpp"

namespace gridrun::ptx {
namespace {

struct Side {
  const Site& site;
  Event event;
  bool repeats;
};

struct Conflict {
  const Span& span;
  unsigned lane;
  Side earlier;
  Side own;

  [[nodiscard]] bool in_block() const { return earlier.event.block == own.event.block; }
  [[nodiscard]] bool in_warp() const {
    return in_block() && earlier.event.thread / warp_size == own.event.thread / warp_size;
  }
  [[nodiscard]] bool both_strong() const {
    return earlier.site.scope != Scope::none && own.site.scope != Scope::none;
  }
  [[nodiscard]] bool scopes_suffice() const {
    return in_block() || (earlier.site.scope == Scope::device && own.site.scope == Scope::device);
  }
  [[nodiscard]] bool within_one_store() const {
    const unsigned other_lane = earlier.event.thread % warp_size;
    return &earlier.site == &own.site && in_warp() && other_lane < lane &&
           has_lane(span.lanes, other_lane) && span.offsets[other_lane] == span.offsets[lane];
  }
  // Several threads store one value, and perhaps read it back.
  [[nodiscard]] bool of_one_value() const {
    const bool with_atomic = earlier.site.reads && earlier.site.writes;
    return own.site.writes ? own.repeats && !with_atomic : earlier.repeats;
  }
  // A loop around atomicCAS starts from a plain read, and tries again if that was stale.
  [[nodiscard]] bool seeds_swap() const {
    return (own.site.compares && !earlier.site.writes) ||
           (earlier.site.compares && !own.site.writes);
  }
};

bool is_users_volatile(const Site& site) { return site.is_volatile && !site.position.from_toolkit; }

// Volatile accesses are made to race where they serve as flags, which is in a kernel that polls.
bool misuses_volatile(const Kernel& kernel, const Site& a, const Site& b) {
  if (is_users_volatile(a) && is_users_volatile(b)) return !kernel.polls_volatile;
  const bool stores = (is_users_volatile(a) && a.writes) || (is_users_volatile(b) && b.writes);
  return stores && !kernel.polls;
}

// A release carries what came before its fence, and so not the write of the flag itself. But who
// has acquired through that flag may reset it, as the last block of a reduction does.
bool is_observed_flag(const Warp& warp, const Conflict& conflict) {
  const auto& [site, event, repeats] = conflict.earlier;
  const Address address = conflict.span.region->address + conflict.span.offsets[conflict.lane];
  return site.writes && site.scope != Scope::none && conflict.own.site.scope == Scope::none &&
         (warp.grid.flags.contains(address) || warp.block.order.flags.contains(address)) &&
         !conflict.in_warp() &&
         warp.order.ordering({event.block, 0, event.thread}, conflict.lane) != Ordering::unordered;
}

// The toolkit's kernels compact an array in place: a block overwrites what an earlier one has read
// once it has polled for a count that depends on that read, with no fence.
bool follows_look_back(const Kernel& kernel, const Conflict& conflict) {
  const auto& [site, event, repeats] = conflict.earlier;
  return kernel.polls && site.position.in_toolkit && conflict.own.site.position.in_toolkit &&
         !site.writes && event.block < conflict.own.event.block;
}

std::optional<FindingKind> kind_of(const Warp& warp, const Conflict& conflict) {
  const bool atomic = conflict.both_strong() && conflict.scopes_suffice();
  if (atomic && !misuses_volatile(warp.grid.kernel, conflict.earlier.site, conflict.own.site)) {
    return std::nullopt;
  }
  const Ordering ordering = warp.order.ordering(conflict.earlier.event, conflict.lane);
  if (ordering == Ordering::ordered || is_observed_flag(warp, conflict)) return std::nullopt;
  if (follows_look_back(warp.grid.kernel, conflict)) return std::nullopt;
  if (ordering == Ordering::lacks_acquire) {
    // The toolkit knows what its own GPUs need.
    if (conflict.own.site.position.from_toolkit) return std::nullopt;
    return FindingKind::missing_acquire;
  }
  if (atomic) return FindingKind::volatile_race;
  if (conflict.both_strong()) return FindingKind::race;
  if (conflict.of_one_value()) return FindingKind::same_value;
  if (conflict.seeds_swap()) return FindingKind::read_before_cas;
  return conflict.within_one_store() ? FindingKind::same_store : FindingKind::race;
}

std::string_view cause_of(FindingKind kind, const Conflict& conflict) {
  if (kind == FindingKind::missing_acquire) return "with no fence after the flag is read";
  if (kind == FindingKind::same_store) return "by lanes of one store, of which any may win";
  if (conflict.both_strong() && !conflict.scopes_suffice()) {
    return "with an atomic whose scope is one block";
  }
  if (conflict.in_warp()) return "with no __syncwarp between";
  return conflict.in_block() ? "with no barrier between" : "with nothing to order them";
}

Finding worded(FindingKind kind, const Grid& grid, const Conflict& conflict) {
  const auto party = [&](const Side& side) {
    std::string who = grid.thread_name(side.event.thread);
    if (!conflict.in_block()) who += " of " + grid.block_name(side.event.block);
    return grid.kernel.party(side.site.position, fmt::format("{} {}", who, side.site.verb()));
  };
  const std::string element = conflict.span.region->element_name(
      static_cast<std::int64_t>(conflict.span.offsets[conflict.lane]),
      conflict.own.site.element_size);
  const std::string where = conflict.in_block() ? "in " + grid.block_name(conflict.own.event.block)
                                                : std::string("from two blocks");
  std::string message = fmt::format("on {} {}, {}", element, where, cause_of(kind, conflict));
  if (kind == FindingKind::same_value) message += "; the writes have the same value";
  if (kind == FindingKind::unused_read) message += "; the value that is read is not used";
  if (kind == FindingKind::read_before_cas) message += "; safe only if atomicCAS checks the value";
  if (kind == FindingKind::volatile_race) message += "; volatile does not order accesses";
  // The read leads, since that is where the wrong value appears.
  const bool own_leads = conflict.earlier.site.writes;
  return {kind, message, party(own_leads ? conflict.own : conflict.earlier),
          party(own_leads ? conflict.earlier : conflict.own)};
}

}  // namespace

void judge_conflict(Warp& warp, const Span& span, unsigned lane, Stamp earlier, Stamp own) {
  Grid& grid = warp.grid;
  const auto side = [&](Stamp stamp) {
    return Side{*grid.sites[grid.stamps.site(stamp)], grid.stamps.event(stamp),
                (stamp & stamp_repeats) != 0};
  };
  const Conflict conflict{span, lane, side(earlier), side(own)};
  const std::optional<FindingKind> kind = kind_of(warp, conflict);
  // A warning about the toolkit's own code would give its user nothing to do.
  const bool in_toolkit =
      conflict.earlier.site.position.from_toolkit && conflict.own.site.position.from_toolkit;
  if (!kind || (in_toolkit && !is_error(*kind))) return;
  const Side& reader = conflict.own.site.writes ? conflict.earlier : conflict.own;
  const Side& writer = conflict.own.site.writes ? conflict.own : conflict.earlier;
  const bool of_read = kind == FindingKind::race && !reader.site.writes;
  if (grid.is_new(*kind, conflict.earlier.site.number, conflict.own.site.number)) {
    const bool excused = of_read && grid.plan.traced_reads.has(reader.site);
    grid.report(worded(excused ? FindingKind::unused_read : *kind, grid, conflict));
  }
  if (of_read) grid.racy_reads.add(span, lane, reader.site, reader.event, writer.event);
}

}  // namespace gridrun::ptx
