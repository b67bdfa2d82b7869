#include "ptx/execute/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "numeric/simd.hpp"

namespace gridrun::ptx {
namespace {

template <class T>
T* widen_lanes(std::pmr::vector<T>& items, std::uint64_t stride) {
  std::pmr::vector<T> wider(stride * warp_size, items.get_allocator());
  const std::size_t old = items.size() / warp_size;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    std::copy_n(items.data() + (lane * old), old, wider.data() + (lane * stride));
  }
  items = std::move(wider);
  return items.data();
}

// Keeps what the lanes hold.
void make_room(LocalArea& area, std::uint64_t size, std::string_view what, const Function& owner) {
  area.space = Space::local;
  area.size = size;
  if (size <= area.lane_stride) return;
  area.name = fmt::format("the {} of '{}'", what, owner.name);
  area.lane_stride = std::max(round_up(size, 16), 2 * area.lane_stride);
  area.data = widen_lanes(area.own_data, area.lane_stride);
  area.states = widen_lanes(area.own_states, area.lane_stride);
}

void clear_area(LocalArea& area, unsigned number) {
  area.address = local_window + small_array_address(number);
  std::ranges::fill(area.own_data, std::byte{0});
  std::ranges::fill(area.own_states, never_written);
}

std::uint64_t digest_of(const std::byte* bytes, std::size_t count) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes), count});
}

}  // namespace

Frame::Frame(const Function& called, Arena& arena)
    : function(called),
      parameters(arena),
      locals(arena),
      storage_(&arena),
      unset_(called.register_count, &arena) {
  const std::span constants = std::as_bytes(std::span(function.constants));
  storage_.resize(((constants.size() + function.register_bytes) / sizeof(Line)) + 1);
  registers_ = std::ranges::copy(constants, reinterpret_cast<std::byte*>(storage_.data())).out;
  make_room(parameters, function.parameter_bytes, "arguments", function);
  make_room(locals, function.local_bytes, "local arrays", function);
}

void Frame::start(LaneMask calling_lanes, Frame* calling_frame) {
  lanes = calling_lanes;
  caller = calling_frame;
  depth = caller ? caller->depth + 1 : 0;
  locals.size = function.local_bytes;
  stack_tops_.clear();
  stack_bytes = (caller ? caller->stack_bytes : 0) + parameters.size + locals.size;
  std::memset(registers_, 0, function.register_bytes);
  std::ranges::fill(unset_, Unset{});
  clear_area(parameters, 2 * depth);
  clear_area(locals, (2 * depth) + 1);
}

void Frame::set_stack_top(unsigned lane, std::uint64_t top) {
  stack_tops_.resize(warp_size, function.local_bytes);
  if (top > locals.size) {
    stack_bytes += top - locals.size;
    make_room(locals, top, "local arrays", function);
  }
  if (const std::uint64_t old = std::exchange(stack_tops_[lane], top); top < old) {
    std::fill_n(locals.states + (lane * locals.lane_stride) + top, old - top, never_written);
  }
}

void Frame::fill(Slot slot, LaneMask where, std::uint64_t value) const {
  if (where != all_lanes) {
    for (const unsigned lane : EachLane(where)) set(slot, lane, value);
  } else if (slot.wide()) {
    vectorised([=, to = row<std::uint64_t>(slot)] { std::fill_n(to, warp_size, value); });
  } else {
    const auto low = static_cast<std::uint32_t>(value);
    vectorised([=, to = row<std::uint32_t>(slot)] { std::fill_n(to, warp_size, low); });
  }
}

std::byte* Frame::data_of(const Passed& passed, unsigned lane) const {
  if (passed.slot) return row<std::byte>(passed.slot) + (lane * (passed.slot.wide() ? 8UL : 4UL));
  return parameters.data + (lane * parameters.lane_stride) + passed.offset;
}

ByteState* Frame::states_of(const Passed& passed, unsigned lane) const {
  return passed.slot ? nullptr
                     : parameters.states + (lane * parameters.lane_stride) + passed.offset;
}

std::uint64_t Frame::digest() const {
  return digest_of(registers_, function.register_bytes) ^
         digest_of(locals.data, locals.own_data.size()) ^ (caller ? 3 * caller->digest() : 0);
}

}  // namespace gridrun::ptx
