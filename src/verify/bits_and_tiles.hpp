// Says which bits of a tensor-core result are wrong, and in which tiles. A failing unit tends to
// spoil the same few bits, and one multiprocessor computes a whole tile.
#pragma once

#include <string>

#include "verify/mismatches.hpp"

namespace gridrun {

// For a matrix that was held to `expected.model`. Each line starts with a line break.
std::string format_bits_and_tiles(const Mismatches& found, const Expected& expected);

}  // namespace gridrun
