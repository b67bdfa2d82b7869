// The interpreter's address space. Every array has a window to itself and starts in the middle of
// it, so an address names its array even when it is far out of bounds.
#pragma once

#include <cstdint>

namespace gridrun::ptx {

using Address = std::uint64_t;

// Addresses below the first window are the host's own, for managed and pinned memory. The rest are
// not valid on the host, so host code that reads device memory crashes, as it does with a GPU.
inline constexpr unsigned window_bits = 36;
inline constexpr Address window_size = Address{1} << window_bits;
inline constexpr Address shared_window = Address{1} << 48;
inline constexpr Address local_window = shared_window + window_size;
inline constexpr Address parameter_window = local_window + window_size;
inline constexpr Address function_window = parameter_window + window_size;
inline constexpr Address first_global_window = function_window + window_size;
inline constexpr std::uint64_t largest_allocation = window_size / 2;

constexpr Address window_of(Address address) { return address & ~(window_size - 1); }

// Shared and local addresses have 32 bits, and are cut into smaller windows in the same way.
inline constexpr unsigned small_window_bits = 20;
inline constexpr unsigned small_window_count = 1U << (32 - small_window_bits);
inline constexpr std::uint64_t largest_small_array = 1U << (small_window_bits - 1);

constexpr Address small_array_address(std::uint64_t number) {
  return ((number + 1) << small_window_bits) + largest_small_array;
}

constexpr std::uint64_t small_array_number(Address address) {
  return ((address % window_size) >> small_window_bits) - 1;
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace gridrun::ptx
