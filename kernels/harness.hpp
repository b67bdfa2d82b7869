// Kernels that serve timing and checking, not an operation.
#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "kernels/launch_stream.hpp"

namespace gridrun {

// Holds the stream until the host sets `*open`, so that what is queued behind it starts with no
// gap. It gives up after 10 ms, for launches that a debugging tool has made synchronous.
void launch_gate(LaunchStream queue, const volatile unsigned* open);

// Lowers `*first` to the offset of the first byte in which two 256-byte-aligned arrays differ.
void launch_find_difference(LaunchStream queue, const void* left, const void* right,
                            std::uint64_t bytes, unsigned long long* first);

// Lowers `*first` to the address of the first byte of the stretches that is not `value`.
void launch_find_unlike(LaunchStream queue, std::span<const Bytes> stretches, unsigned char value,
                        unsigned long long* first);

// Fills the shared memory of every multiprocessor, with zeros or else with poison. A kernel that
// follows finds it there, where it has written nothing itself.
void launch_fill_shared(LaunchStream queue, bool zeros, unsigned multiprocessors,
                        std::uint64_t bytes);

}  // namespace gridrun
