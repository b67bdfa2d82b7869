// Finds the array that an address belongs to, and says what is wrong where there is none.
#include <fmt/format.h>

#include <numeric>

#include "base/text.hpp"
#include "numeric/simd.hpp"
#include "ptx/execute/access.hpp"
#include "ptx/execute/grid.hpp"

namespace gridrun::ptx {
namespace {

constexpr Address near_null = 1ULL << 32;

LocalArea* local_area_at(const Warp& warp, Address address) {
  const std::uint64_t number = small_array_number(address);
  Frame* frame = &warp.frame();
  while (frame && frame->depth != number / 2) frame = frame->caller;
  if (!frame) return nullptr;
  return number % 2 == 0 ? &frame->parameters : &frame->locals;
}

Region* region_at(const Warp& warp, Space space, Address address) {
  const Address window = window_of(address);
  const bool generic = space == Space::generic;
  if (window == shared_window) {
    const std::uint64_t number = small_array_number(address);
    const bool found = (generic || space == Space::shared) && number < warp.block.shared.size();
    return found ? warp.block.shared[number].get() : nullptr;
  }
  if (window == local_window) {
    return generic || space == Space::local ? local_area_at(warp, address) : nullptr;
  }
  if (window == parameter_window) return &warp.grid.parameters;
  Allocation* allocation = warp.grid.memory.find(address);
  return allocation && !allocation->freed ? allocation : nullptr;
}

[[noreturn]] void stop_outside_any_array(const Warp& warp, const Access& access, unsigned lane) {
  const Address address = access.addresses[lane];
  const auto stop = [&](Ending ending, const std::string& message) {
    warp.stop(ending, lane, access.site.verb(), message);
  };
  if (const Allocation* freed = warp.grid.memory.find(address)) {
    stop(Ending::stray_access, fmt::format("{} is used after it was freed", freed->name));
  }
  if (address + near_null < 2 * near_null) {
    stop(Ending::invalid_address,
         fmt::format("a null pointer is used, at offset {}", static_cast<std::int64_t>(address)));
  }
  if (address < shared_window) {
    stop(Ending::invalid_address,
         "an address outside device memory, such as a host pointer, is used");
  }
  if (window_of(address) == local_window && !local_area_at(warp, address)) {
    stop(Ending::stray_access,
         "an address is of a local array whose function has returned, or far from any array");
  }
  const bool shared = window_of(address) == shared_window;
  warp.stop(Ending::stray_access, lane, access.site.verb(),
            fmt::format("an address is far from any {}array", shared ? "shared " : ""));
}

void report_out_of_bounds(const Warp& warp, const Access& access, unsigned lane,
                          const Region& region) {
  const auto offset = static_cast<std::int64_t>(access.addresses[lane] - region.address);
  const unsigned unit = region.element_size != 0 ? region.element_size : access.site.element_size;
  // Of a vector that straddles the end, name the first element that is outside.
  const std::int64_t outside =
      offset < 0 ? offset : std::max(offset, static_cast<std::int64_t>(region.size / unit * unit));
  const std::string_view side = offset < 0 ? "before the start" : "past the end";
  const std::string message =
      region.space == Space::local
          ? fmt::format("byte {} is {} of {} ({})", outside, side, region.name,
                        counted(region.size, "byte"))
          : fmt::format("{} is {} of its {}", region.element_name(outside, unit), side,
                        counted(region.size / unit, "element"));
  warp.grid.report_stray_access(
      {FindingKind::out_of_bounds,
       fmt::format("{}, in {}", message, warp.grid.block_name(warp.block.order.block)),
       warp.party(lane, access.site.verb())});
}

void send_nowhere(LocalArea& nowhere, unsigned lane, Span& span) {
  nowhere.space = Space::local;
  nowhere.own_data.assign(widest_access, std::byte{0});
  nowhere.data = nowhere.own_data.data();
  nowhere.all_set = true;
  span.region = &nowhere;
  span.lanes = lane_bit(lane);
  span.offsets.fill(0);
}

// The slow way, for lanes that go to several arrays or astray.
void keep_lanes_inside(const Warp& warp, const Access& access, Span& span) {
  const Region& region = *span.region;
  const unsigned first = first_lane(span.lanes);
  span.lanes = lanes_where(span.lanes, [&](unsigned lane) {
    return span.offsets[lane] < region.size && span.size <= region.size - span.offsets[lane];
  });
  if (!has_lane(span.lanes, first)) {
    report_out_of_bounds(warp, access, first, region);
    send_nowhere(warp.grid.nowhere, first, span);
    return;
  }
  for (const unsigned lane : EachLane(span.lanes)) {
    if (access.addresses[lane] % span.size == 0) continue;
    warp.stop(Ending::misaligned_access, lane, access.site.verb(),
              fmt::format("an access of {} bytes at byte {} of {} is misaligned", span.size,
                          span.offsets[lane], region.name));
  }
  for (const unsigned lane : EachLane(~span.lanes)) span.offsets[lane] = span.offsets[first];
}

// What is true of all 32 offsets, gathered with `or` so that it takes a few vector instructions.
struct Summary {
  std::uint64_t any_bits = 0;
  std::uint64_t room = 0;  // negative if one is past the last that is allowed
  std::uint64_t from_first = 0;
  std::uint64_t from_consecutive = 0;
};

[[gnu::always_inline]] inline Summary take_offsets(const Address* __restrict addresses,
                                                   std::uint64_t* __restrict offsets,
                                                   LaneMask lanes, Address base,
                                                   std::uint64_t last_allowed, unsigned size) {
  static constexpr auto lane_numbers = [] {
    Lanes<std::uint64_t> numbers{};
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  const std::uint64_t first = addresses[first_lane(lanes)] - base;
  const std::uint64_t size_bits = std::countr_zero(size);
  Summary all;
  for (unsigned i = 0; i < warp_size; ++i) {
    const std::uint64_t active = -((std::uint64_t{lanes} >> lane_numbers[i]) & 1);
    const std::uint64_t from_first = ((addresses[i] - base) ^ first) & active;
    const std::uint64_t offset = first ^ from_first;
    offsets[i] = offset;
    all.any_bits |= offset;
    all.room |= last_allowed - offset;
    all.from_first |= from_first;
    all.from_consecutive |= offset ^ (first + (lane_numbers[i] << size_bits));
  }
  return all;
}

// Returns whether each address is `step` after the one before.
[[gnu::always_inline]] inline bool take_even_steps(const Address* __restrict addresses,
                                                   std::uint64_t* __restrict offsets, Address base,
                                                   std::uint64_t step) {
  std::uint64_t uneven = 0;
  Address expected = addresses[0];
  for (unsigned i = 0; i < warp_size; ++i, expected += step) {
    offsets[i] = addresses[i] - base;
    uneven |= addresses[i] ^ expected;
  }
  return uneven == 0;
}

// The short way, for a whole warp at one place or at consecutive ones, inside and aligned.
bool find_regular_offsets(const Access& access, Span& span) {
  const Region& region = *span.region;
  const std::uint64_t step = access.addresses[1] - access.addresses[0];
  if (span.lanes != all_lanes || (step != 0 && step != span.size)) return false;
  const std::uint64_t first = access.addresses[0] - region.address;
  const std::uint64_t extent = step * (warp_size - 1);
  if (access.addresses.back() - access.addresses[0] != extent || first >= region.size ||
      extent + span.size > region.size - first ||
      ((first | region.address) & (span.size - 1)) != 0) {
    return false;
  }
  span.pattern = step == 0 ? Span::Pattern::one_place : Span::Pattern::consecutive;
  return vectorised([addresses = access.addresses.data(), offsets = span.offsets.data(),
                     base = region.address,
                     step] { return take_even_steps(addresses, offsets, base, step); });
}

// Returns whether every lane is inside and aligned.
bool find_offsets(const Access& access, Span& span) {
  if (find_regular_offsets(access, span)) return true;
  const Address base = span.region->address;
  const Summary all = vectorised([&] {
    return take_offsets(access.addresses.data(), span.offsets.data(), span.lanes, base,
                        span.region->size - span.size, span.size);
  });
  span.pattern = Span::Pattern::scattered;
  const bool inside = ((all.any_bits | all.room) >> 63) == 0;
  if (!inside || ((all.any_bits | base) & (span.size - 1)) != 0) return false;
  if (all.from_first == 0) span.pattern = Span::Pattern::one_place;
  if (all.from_consecutive == 0) span.pattern = Span::Pattern::consecutive;
  return true;
}

void save_pages(const Span& span, Arena& arena) {
  std::uint64_t saved = ~std::uint64_t{0};
  const unsigned step = span.pattern == Span::Pattern::scattered ? 1 : warp_size - 1;
  for (unsigned lane = 0; lane < warp_size; lane += step) {
    const std::uint64_t offset = span.offsets[lane];
    if (offset >> Shadow::page_bits == saved) continue;
    span.region->shadow->save(offset, arena);
    saved = offset >> Shadow::page_bits;
  }
}

}  // namespace

Address generic_address(Space space, Address address) {
  if (space == Space::shared) return shared_window + static_cast<std::uint32_t>(address);
  if (space == Space::local) return local_window + static_cast<std::uint32_t>(address);
  return address;
}

Access::Access(Warp& warp, const AddressOperand& operand, const Site& own_site, unsigned own_size,
               LaneMask own_lanes)
    : Access(own_site, operand.space, own_size, own_lanes) {
  Frame& frame = warp.frame();
  warp.require_set(frame, operand.base, lanes, "becomes an address");
  const Address window = generic_address(space, 0);
  const Address kept_bits = window != 0 ? 0xFFFF'FFFF : ~Address{0};
  const Address offset = operand.offset;
  const auto add_offset = [=](const auto* __restrict bases, Address* __restrict sums) {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      sums[lane] = ((bases[lane] + offset) & kept_bits) | window;
    }
  };
  vectorised([&] {
    if (operand.base.wide()) {
      add_offset(frame.row<std::uint64_t>(operand.base), addresses.data());
    } else {
      add_offset(frame.row<std::uint32_t>(operand.base), addresses.data());
    }
  });
}

void locate(Warp& warp, const Access& access, LaneMask lanes, Span& span) {
  const unsigned first = first_lane(lanes);
  span.region = region_at(warp, access.space, access.addresses[first]);
  if (!span.region) stop_outside_any_array(warp, access, first);
  span.site = &access.site;
  span.size = access.size;
  span.lanes = lanes;
  if (!find_offsets(access, span)) keep_lanes_inside(warp, access, span);
  Region& region = *span.region;
  if (region.space == Space::local) {
    const std::uint64_t stride = static_cast<LocalArea&>(region).lane_stride;  // NOLINT(*-downcast)
    for (unsigned lane = 0; lane < warp_size; ++lane) span.offsets[lane] += lane * stride;
    span.pattern = Span::Pattern::scattered;
  } else if (region.space != Space::shared) {
    if (access.site.writes && region.space == Space::constant) {
      warp.stop(Ending::invalid_address, first, "writes", region.name + " cannot be written");
    }
    warp.grid.use(region, access.site.writes);
    if (access.site.writes) save_pages(span, warp.block.arena);
  }
}

}  // namespace gridrun::ptx
