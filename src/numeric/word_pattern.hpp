// The 64-bit words that tests of memory and of copies write. Each follows from its index alone.
#pragma once

#include <cstdint>

#include "base/host_device.hpp"

namespace gridrun {

struct WordPattern {
  enum class Kind : std::uint8_t {
    constant,
    index,  // shows two addresses that reach one cell
    random
  };
  Kind kind = Kind::constant;
  std::uint64_t seed = 0;     // of a random one
  std::uint64_t flipped = 0;  // bits that are inverted in every word

  [[nodiscard]] GRIDRUN_HOST_DEVICE std::uint64_t word(std::uint64_t index) const {
    if (kind != Kind::random) return flipped ^ (kind == Kind::index ? index : 0);
    std::uint64_t bits = (index + (seed << 36) + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 31)) * 0xd6e8feb86659fd93U;
    return flipped ^ bits ^ (bits >> 32);
  }
};

// What a look at memory found. The type is the one that CUDA has atomics for.
struct WrongWords {
  unsigned long long count = 0;
  unsigned long long first = ~0ULL;
  unsigned long long bits = 0;  // every bit that was wrong in any word
};

}  // namespace gridrun
