// Patterns and copies in the host's memory: all of them on the CPU device, and a GPU's host side.
#pragma once

#include <vector>

#include "array/host_array.hpp"
#include "case/test_memory.hpp"

namespace gridrun {

class HostTestMemory : public TestMemory {
 public:
  Bytes allocate(MemoryPlace place, std::uint64_t bytes) override;
  double write(MemoryPlace place, Bytes block, WordPattern pattern) override;
  PatternCheck check(MemoryPlace place, ConstBytes block, WordPattern pattern) override;
  double copy(Bytes to, ConstBytes from) override;

 private:
  std::vector<HostMemory> blocks_;
};

}  // namespace gridrun
