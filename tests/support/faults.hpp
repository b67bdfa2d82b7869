// Faults to plant in a built-in's launches.
#pragma once

#include "support/cases.hpp"

namespace gridrun::test {

// The buffers of a built-in with two inputs.
constexpr std::size_t input_a = 0;
constexpr std::size_t output_c = 2;

inline Fault after_kernel(const std::function<void(const LaunchMemory&)>& harm) {
  return [harm](const LaunchMemory& memory, const std::function<void()>& kernel) {
    kernel();
    harm(memory);
  };
}

// `index` counts words of 32 bits.
inline Fault flipped_bit(std::size_t buffer, std::int64_t index) {
  return after_kernel([=](const LaunchMemory& memory) {
    memory.change<std::uint32_t>(buffer, index, 1, [](std::uint32_t bits) { return bits ^ 1U; });
  });
}

// `fault` in the launches that `chosen` picks. They count from 0.
inline Fault in_launches(const std::function<bool(int)>& chosen, const Fault& fault) {
  return [=, launches = std::make_shared<int>()](const LaunchMemory& memory,
                                                 const std::function<void()>& kernel) {
    chosen((*launches)++) ? fault(memory, kernel) : kernel();
  };
}

}  // namespace gridrun::test
