// Outputs are filled with poison before a launch. A kernel may rightly write the poison's value
// (one u8 in 256 has it), so an output that holds any is launched again over a second poison.
// What the kernel wrote stays the same; what it left follows the poison.
#pragma once

#include <cstdint>

#include "numeric/element.hpp"

namespace gridrun {

// Zeros only serve to find out whether a kernel reads its output.
enum class Poison : std::uint8_t { first, second, zeros };

// The value of every byte. For floats, the first poison is a NaN that arithmetic does not produce.
constexpr std::byte poison_byte(Dtype dtype, Poison poison) {
  if (poison == Poison::zeros) return std::byte{0};
  if (is_integer(dtype)) return poison == Poison::first ? std::byte{0xa5} : std::byte{0x5a};
  return poison == Poison::first ? std::byte{0xff} : std::byte{0x7f};
}

// For a series of launches, so that none can pass on a wanted value that equals one poison.
constexpr Poison alternating_poison(std::uint64_t launch) {
  return launch % 2 == 0 ? Poison::first : Poison::second;
}

constexpr std::uint64_t poison_bits(Dtype dtype, Poison poison) {
  const std::uint64_t repeated =
      0x0101010101010101U * static_cast<std::uint64_t>(poison_byte(dtype, poison));
  return repeated >> (64 - (8 * size_of(dtype)));
}

// How many elements have each poison's value.
struct PoisonCount {
  std::uint64_t first = 0;
  std::uint64_t second = 0;

  void count(Dtype dtype, ConstBytes elements);
  void merge(const PoisonCount& other);
};

// From the census after a launch over each poison.
std::uint64_t count_unwritten(const PoisonCount& over_first, const PoisonCount& over_second);

}  // namespace gridrun
