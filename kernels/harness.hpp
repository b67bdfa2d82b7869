// Kernels that serve timing and checking, not an operation.
#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "kernels/launch_stream.hpp"

namespace gridrun {

// Holds the stream until the host sets `*open`, so that what is queued behind it starts with no
// gap. It gives up after 10 ms, for launches that a debugging tool has made synchronous.
void launch_gate(LaunchStream queue, const volatile unsigned* open);

// Where a search leaves its answer.
struct LeastFound {
  unsigned long long* value;  // starts as all ones
  volatile unsigned* any;     // in the host's memory, so that finding nothing takes no copy
};

// Finds the offset of the first byte in which two 256-byte-aligned arrays differ.
void launch_find_difference(LaunchStream queue, const void* left, const void* right,
                            std::uint64_t bytes, LeastFound found);

// A stretch of memory that is to hold `pattern`, or `value` in every byte if that is null.
struct GpuMarking {
  std::byte* start;
  std::uint64_t bytes;
  const std::byte* pattern;
  std::byte value;
};

void launch_mark(LaunchStream queue, std::span<const GpuMarking> markings);
// Finds the lowest address that is not as marked.
void launch_find_changed(LaunchStream queue, std::span<const GpuMarking> markings,
                         LeastFound found);

// Fills the shared memory of every multiprocessor, with zeros or else with poison. A kernel that
// follows finds it there, where it has written nothing itself.
void launch_fill_shared(LaunchStream queue, bool zeros, unsigned multiprocessors,
                        std::uint64_t bytes);

}  // namespace gridrun
