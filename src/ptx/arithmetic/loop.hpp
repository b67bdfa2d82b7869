// Turns a function of one lane's values into a loop over a warp that the compiler vectorises.
#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "numeric/simd.hpp"
#include "ptx/arithmetic/vectorised.hpp"

#ifdef __x86_64__
#define GRIDRUN_WARP_LOOP GRIDRUN_AVX2, gnu::flatten
#else
#define GRIDRUN_WARP_LOOP gnu::flatten
#endif

namespace gridrun::ptx::arithmetic {

template <class T>
using Slot = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
inline constexpr auto lane_bits = [] {
  std::array<Slot<T>, lane_count> bits{};
  for (int i = 0; i < lane_count; ++i) bits.at(i) = Slot<T>{1} << i;
  return bits;
}();

// All ones or all zeros. Masks keep a loop free of branches.
template <class T>
Slot<T> all_if(bool condition) {
  return condition ? ~Slot<T>{0} : 0;
}

template <class T>
Slot<T> lane_in(LaneMask mask, int lane) {
  return all_if<T>((mask & lane_bits<T>[lane]) != 0);
}

template <class T>
T load_lane(const void* values, int lane) {
  const Slot<T> slot = static_cast<const Slot<T>*>(values)[lane];
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(slot);
  } else {
    return static_cast<T>(slot);
  }
}

template <class T>
Slot<T> to_slot(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::isnan(value) ? 0x7fffffff : std::bit_cast<std::uint32_t>(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<std::uint64_t>(value);
  } else {
    return static_cast<Slot<T>>(+value);
  }
}

// A result is written in two steps, since it may be a source too: find the bits that change, and
// then flip them.
template <class T>
Slot<T> change_to(const Operands& operands, int lane, Slot<T> value) {
  const Slot<T> old = static_cast<const Slot<T>*>(operands.results[0])[lane];
  return (old ^ value) & lane_in<T>(operands.active, lane);
}

template <class T>
void apply_changes(const Operands& operands, const std::array<Slot<T>, lane_count>& changes) {
  auto* const result = static_cast<Slot<T>*>(operands.results[0]);
#pragma GCC unroll 8
  for (int i = 0; i < lane_count; ++i) result[i] ^= changes[i];
}

inline void store_predicate(void* result, LaneMask active, LaneMask value) {
  LaneMask& bits = *static_cast<LaneMask*>(result);
  bits ^= (bits ^ value) & active;
}

// Values for which the processor's bits may not be the GPU's. A warp that meets one as an operand
// or a result goes lane by lane.
struct NoException {
  static bool holds(auto) { return false; }
};
struct AnyNan {
  static bool holds(auto value) { return std::isnan(value); }
};
struct Tiny {  // for .ftz; the smallest normal number may have been rounded up to
  static bool holds(float value) {
    return (std::bit_cast<std::uint32_t>(value) & 0x7fffffff) - 1 < 0x800000;
  }
};

template <class Exception, auto Function, class Result, class... Source, std::size_t... Index>
void apply_to_lanes(const Form& form, const Operands& operands, Result (*)(Source...),
                    std::index_sequence<Index...>) {
  std::array<Slot<Result>, lane_count> changes;
  Slot<Result> exceptions = 0;
#pragma GCC unroll 4
  for (int i = 0; i < lane_count; ++i) {
    const Result value = Function(load_lane<Source>(operands.sources[Index], i)...);
    changes[i] = change_to<Result>(operands, i, to_slot(value));
    exceptions |= lane_bits<Result>[i] &
                  (all_if<Result>(Exception::holds(value)) | ... |
                   all_if<Result>(Exception::holds(load_lane<Source>(operands.sources[Index], i))));
  }
  if (exceptions & operands.active) {
    run_lane_by_lane(form, operands);
  } else {
    apply_changes<Result>(operands, changes);
  }
}

template <class Result, class... Source>
constexpr auto source_indices(Result (*)(Source...)) {
  return std::index_sequence_for<Source...>{};
}

template <auto Function, class Exception = NoException>
[[GRIDRUN_WARP_LOOP]] void loop(const Form& form, const Operands& operands) {
  apply_to_lanes<Exception, Function>(form, operands, Function, source_indices(Function));
}

// setp, for every comparison of one type.
template <class T, T (*Prepare)(T) = nullptr>
[[GRIDRUN_WARP_LOOP]] void compare_loop(const Form& form, const Operands& operands) {
  const auto wanted = [&](Outcome outcome) { return all_if<T>((form.comparison & outcome) != 0); };
  const auto value = [&](int source, int lane) {
    const T loaded = load_lane<T>(operands.sources[source], lane);
    if constexpr (Prepare == nullptr) {
      return loaded;
    } else {
      return Prepare(loaded);
    }
  };
  // Exactly one outcome holds, so the last needs no test.
  const Slot<T> otherwise = wanted(std::is_floating_point_v<T> ? unordered : greater);
  const Slot<T> if_less = wanted(less) ^ otherwise;
  const Slot<T> if_equal = wanted(equal) ^ otherwise;
  const Slot<T> if_greater = std::is_floating_point_v<T> ? wanted(greater) ^ otherwise : 0;
  Slot<T> found = 0;
  for (int i = 0; i < lane_count; ++i) {
    const T a = value(0, i);
    const T b = value(1, i);
    found |= lane_bits<T>[i] & ((all_if<T>(a < b) & if_less) | (all_if<T>(a == b) & if_equal) |
                                (all_if<T>(a > b) & if_greater));
  }
  const auto holds = static_cast<LaneMask>(found ^ otherwise);
  store_predicate(operands.results[1], operands.active, ~holds);
  store_predicate(operands.results[0], operands.active, holds);
}

}  // namespace gridrun::ptx::arithmetic
