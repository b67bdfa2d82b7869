// What tests of the hardware itself need from a device: raw memory, patterns and timed copies.
#pragma once

#include "base/bytes.hpp"
#include "numeric/word_pattern.hpp"

namespace gridrun {

enum class MemoryPlace : std::uint8_t {
  device,
  host,
  peer  // the node's next GPU
};

struct PatternCheck {
  WrongWords wrong;
  double milliseconds = 0;
};

// Its blocks last as long as it does. Each call runs to its end, and returns its milliseconds.
class TestMemory {
 public:
  static constexpr std::uint64_t size_step = 16;

  virtual ~TestMemory() = default;

  // `bytes` is a multiple of size_step. Empty for a peer where there is none.
  virtual Bytes allocate(MemoryPlace place, std::uint64_t bytes) = 0;
  // Not for a peer's block. The host's are written and checked by the CPU.
  virtual double write(MemoryPlace place, Bytes block, WordPattern pattern) = 0;
  virtual PatternCheck check(MemoryPlace place, ConstBytes block, WordPattern pattern) = 0;
  virtual double copy(Bytes to, ConstBytes from) = 0;
};

}  // namespace gridrun
