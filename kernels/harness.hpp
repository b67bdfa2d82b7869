// Kernels that serve timing and soaking, not an operation.
#pragma once

#include <cstdint>

#include "kernels/queue.hpp"

namespace gridrun {

// Holds the stream until the host sets `*open`, so that what is queued behind it starts with no
// gap. It gives up after 10 ms, for launches that a debugging tool has made synchronous.
void launch_gate(Queue queue, const volatile unsigned* open);

// Lowers `*first` to the offset of the first byte in which two 256-byte-aligned arrays differ.
void launch_find_difference(Queue queue, const void* left, const void* right, std::uint64_t bytes,
                            unsigned long long* first);

}  // namespace gridrun
