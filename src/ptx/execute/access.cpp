#include "ptx/execute/access.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <tuple>
#include <utility>

#include "numeric/simd.hpp"
#include "ptx/execute/grid.hpp"

namespace gridrun::ptx {
namespace {

constexpr auto set_bytes = [] {
  std::array<ByteState, std::size_t{warp_size} * widest_access> states{};
  states.fill(is_set);
  return states;
}();

template <std::size_t count>
bool same_bytes(const void* a, const void* b) {
  if constexpr (count > 8) {
    return std::memcmp(a, b, count) == 0;
  } else {  // compilers do not always see that this needs no call
    using Words = std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>;
    std::tuple_element_t<std::countr_zero(count), Words> left = 0;
    auto right = left;
    std::memcpy(&left, a, count);
    std::memcpy(&right, b, count);
    return left == right;
  }
}

template <std::size_t count>
bool are_set(const ByteState* states) {
  return same_bytes<count>(states, set_bytes.data());
}

// Calls work.operator()<size>(), so that its copies compile to single moves.
template <class Work>
void with_size(unsigned size, const Work& work) {
  switch (size) {
    case 1: work.template operator()<1>(); break;
    case 2: work.template operator()<2>(); break;
    case 4: work.template operator()<4>(); break;
    case 8: work.template operator()<8>(); break;
    default: work.template operator()<widest_access>();
  }
}

template <std::size_t size>
void gather(const Span& span, std::byte* __restrict bytes) {
  const std::byte* data = span.region->data;
  if (span.lanes != all_lanes) {
    for (const unsigned lane : EachLane(span.lanes)) {
      std::memcpy(bytes + (lane * size), data + span.offsets[lane], size);
    }
  } else if (span.pattern == Span::Pattern::consecutive) {
    std::memcpy(bytes, data + span.offsets[0], warp_size * size);
  } else if (span.pattern == Span::Pattern::one_place) {
    std::array<std::byte, size> value;
    std::memcpy(value.data(), data + span.offsets[0], size);
    for (unsigned lane = 0; lane < warp_size; ++lane)
      std::memcpy(bytes + (lane * size), &value, size);
  } else {
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      std::memcpy(bytes + (lane * size), data + span.offsets[lane], size);
    }
  }
}

template <std::size_t size>
LaneMask unset_lanes_of(const Span& span) {
  const Region& region = *span.region;
  if (region.all_set.load(std::memory_order_acquire)) return 0;
  const ByteState* first = region.states + span.offsets[0];
  if (span.pattern == Span::Pattern::one_place && are_set<size>(first)) return 0;
  if (span.pattern == Span::Pattern::consecutive && are_set<warp_size * size>(first)) return 0;
  return lanes_where(span.lanes, [&](unsigned lane) {
    return !are_set<size>(region.states + span.offsets[lane]);
  });
}

// Thrust's own kernels compare what lies past their data in shared memory, and drop the outcome.
bool is_toolkits_scratch(const Warp& warp, const Span& span) {
  return span.region->space == Space::shared && span.site->position.in_toolkit &&
         warp.frame().depth == 0;
}

void copy_unset_states(Warp& warp, const Span& span, LaneMask lanes, AccessStates& states) {
  ByteState origin = is_toolkits_scratch(warp, span) ? is_set : never_written;
  for (const unsigned lane : EachLane(lanes)) {
    for (unsigned byte = 0; byte < span.size; ++byte) {
      const ByteState state = span.region->states[span.offsets[lane] + byte];
      if (state == never_written && origin == never_written)
        origin = origin_of_read(warp, span, lane);
      states.states[(lane * span.size) + byte] = state == never_written ? origin : state;
    }
  }
  states.unset_lanes |= lanes;
}

void trace_racy_reads(Warp& warp, const Span& span, AccessStates& states) {
  const LaneMask lanes = warp.grid.plan.traced_reads.lanes_of(span, warp);
  if (lanes == 0) return;
  states.mark(span.size, 0, span.size, {lanes, warp.grid.memory.add_origin({.raced = true})});
}

template <std::size_t size>
LaneMask equal_lanes(const std::byte* a, const std::byte* b) {
  return vectorised([=] {
    LaneMask equal = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      equal |= LaneMask{same_bytes<size>(a + (lane * size), b + (lane * size))} << lane;
    }
    return equal;
  });
}

// As `scatter`, in a few vector instructions. Bytes that were set in part need that one.
template <std::size_t size>
std::optional<LaneMask> store_consecutive(const Span& span, const std::byte* bytes) {
  constexpr std::size_t count = warp_size * size;
  const Region& region = *span.region;
  std::byte* data = region.data + span.offsets[0];
  LaneMask unchanged = 0;
  if (region.all_set || are_set<count>(region.states + span.offsets[0])) {
    unchanged = equal_lanes<size>(data, bytes);
  } else if (!std::memchr(region.states + span.offsets[0], is_set, count)) {
    std::memset(region.states + span.offsets[0], is_set, count);
  } else {
    return std::nullopt;
  }
  std::memcpy(data, bytes, count);
  return unchanged;
}

// Returns the lanes that wrote what was there already.
template <std::size_t size>
LaneMask scatter(const Span& span, const std::byte* bytes) {
  if (span.pattern == Span::Pattern::consecutive) {
    if (const auto unchanged = store_consecutive<size>(span, bytes)) return *unchanged;
  }
  std::byte* data = span.region->data;
  ByteState* states = span.region->all_set ? nullptr : span.region->states;
  LaneMask unchanged = 0;
  for (const unsigned lane : EachLane(span.lanes)) {
    const std::uint64_t offset = span.offsets[lane];
    bool same = same_bytes<size>(data + offset, bytes + (lane * size));
    std::memcpy(data + offset, bytes + (lane * size), size);
    if (states) {
      same &= are_set<size>(states + offset);
      std::memset(states + offset, is_set, size);
    }
    unchanged |= LaneMask{same} << lane;
  }
  return unchanged;
}

void store_unset_states(Warp& warp, const Span& span, const AccessStates& states) {
  Region& region = *span.region;
  const bool tracing = region.space == Space::global && !warp.grid.plan.traced_reads.empty();
  if (region.states && region.space != Space::local) region.allow_unset();
  for (const unsigned lane : EachLane(states.unset_lanes & span.lanes)) {
    for (unsigned byte = 0; byte < span.size; ++byte) {
      const ByteState state = states.states[(lane * span.size) + byte];
      if (tracing && state != is_set && warp.grid.memory.origin(state).raced) {
        warp.grid.traced_value_used = true;
      } else if (region.states) {
        region.states[span.offsets[lane] + byte] = state;
      }
    }
  }
}

// An atomic or volatile access carries the order that fences have set up.
void pass_flags(Warp& warp, const Span& span) {
  const Site& site = *span.site;
  const bool to_device = span.region->space == Space::global && site.scope == Scope::device;
  Flags* device_flags = to_device ? &warp.grid.flags : nullptr;
  const bool any_released = !warp.order.knowledge.released_to_block.empty() ||
                            !warp.block.order.flags.empty() ||
                            (to_device && !device_flags->empty());
  if (!any_released) return;
  Address last = 0;
  for (const unsigned lane : EachLane(span.lanes)) {
    const Address address = span.region->address + span.offsets[lane];
    if (address == std::exchange(last, address)) continue;
    if (site.reads) warp.order.read_flag(address, device_flags);
    if (site.writes) warp.order.write_flag(address, device_flags);
  }
}

}  // namespace

Unset AccessStates::unset_at(unsigned size, unsigned offset, unsigned bytes) const {
  Unset unset;
  for (const unsigned lane : EachLane(unset_lanes)) {
    const std::span value = std::span(states).subspan((lane * size) + offset, bytes);
    if (std::ranges::count(value, is_set) == 0) unset |= {lane_bit(lane), value[0]};
  }
  return unset;
}

void AccessStates::mark(unsigned size, unsigned offset, unsigned bytes, Unset unset) {
  for (const unsigned lane : EachLane(unset.lanes)) {
    if (!has_lane(unset_lanes, lane)) std::memset(&states[std::size_t{lane} * size], is_set, size);
    std::memset(&states[(lane * size) + offset], unset.origin, bytes);
  }
  unset_lanes |= unset.lanes;
}

ByteState origin_of_read(Warp& warp, const Span& span, unsigned lane) {
  return warp.origin_here(lane, span.site->verb(), span.region->name, [&] {
    const auto offset = static_cast<std::int64_t>(span.offsets[lane]);
    const std::string what = span.region->space == Space::local
                                 ? "a local array"
                                 : span.region->element_name(offset, span.site->element_size);
    return what + " is read before it is written";
  });
}

void finish_access(Warp& warp, const Span& span, LaneMask unchanged) {
  Region& region = *span.region;
  if (region.space == Space::shared) {
    const auto& shared = static_cast<SharedRegion&>(region);  // NOLINT(*-static-cast-downcast)
    if (!shared.reserved) shared.accesses->check(warp, span, unchanged);
  } else if (region.shadow) {
    check_global_races(warp, span, unchanged);
  }
  if (region.space == Space::local) return;
  if (span.site->writes && unchanged != span.lanes) ++warp.block.changes;
  if (span.site->scope != Scope::none) pass_flags(warp, span);
}

void load(Warp& warp, const Access& access, std::byte* bytes, AccessStates& states) {
  Span span;
  for (LaneMask left = access.lanes; left != 0; left &= ~span.lanes) {
    locate(warp, access, left, span);
    with_size(access.size, [&]<std::size_t size>() {
      gather<size>(span, bytes);
      if (const LaneMask unset = unset_lanes_of<size>(span)) {
        copy_unset_states(warp, span, unset, states);
      }
    });
    if (!warp.grid.plan.traced_reads.empty()) trace_racy_reads(warp, span, states);
    finish_access(warp, span, 0);
  }
}

void store(Warp& warp, const Access& access, const std::byte* bytes, const AccessStates& states) {
  Span span;
  for (LaneMask left = access.lanes; left != 0; left &= ~span.lanes) {
    locate(warp, access, left, span);
    LaneMask unchanged = 0;
    with_size(access.size, [&]<std::size_t size>() { unchanged = scatter<size>(span, bytes); });
    if ((states.unset_lanes & span.lanes) != 0) store_unset_states(warp, span, states);
    finish_access(warp, span, unchanged);
  }
}

}  // namespace gridrun::ptx
