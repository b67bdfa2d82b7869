// The 32 lanes of a warp, and sets of them.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace gridrun::ptx {

inline constexpr unsigned warp_size = 32;

using LaneMask = std::uint32_t;  // bit i is lane i
inline constexpr LaneMask all_lanes = ~LaneMask{0};

template <class T>
using Lanes = std::array<T, warp_size>;

constexpr LaneMask lane_bit(unsigned lane) { return LaneMask{1} << lane; }
constexpr bool has_lane(LaneMask lanes, unsigned lane) { return ((lanes >> lane) & 1) != 0; }
constexpr unsigned first_lane(LaneMask lanes) { return std::countr_zero(lanes); }

// for (unsigned lane : EachLane(mask))
class EachLane {
 public:
  explicit EachLane(LaneMask lanes) : left_(lanes) {}
  [[nodiscard]] EachLane begin() const { return *this; }
  [[nodiscard]] static EachLane end() { return EachLane(0); }
  unsigned operator*() const { return first_lane(left_); }
  void operator++() { left_ &= left_ - 1; }
  bool operator==(const EachLane&) const = default;

 private:
  LaneMask left_;
};

// The same for lanes that do not depend on each other, so that a whole warp is vectorised.
template <class Visit>
[[gnu::always_inline]] inline void for_each_lane(LaneMask lanes, const Visit& visit) {
  if (lanes == all_lanes) {
#pragma omp simd
    for (std::size_t lane = 0; lane < warp_size; ++lane) visit(lane);
  } else {
    for (const unsigned lane : EachLane(lanes)) visit(lane);
  }
}

template <class Test>
LaneMask lanes_where(LaneMask lanes, const Test& test) {
  LaneMask chosen = 0;
  for (const unsigned lane : EachLane(lanes)) chosen |= LaneMask{test(lane)} << lane;
  return chosen;
}

constexpr void assign_lanes(LaneMask& target, LaneMask values, LaneMask lanes) {
  target = (target & ~lanes) | (values & lanes);
}

}  // namespace gridrun::ptx
