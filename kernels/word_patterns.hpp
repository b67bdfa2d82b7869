// Kernels that fill memory with a pattern and check it, at the memory's full speed.
#pragma once

#include "kernels/launch_stream.hpp"
#include "numeric/word_pattern.hpp"

namespace gridrun {

// `words` starts on a 16-byte boundary, and `count` is even.
void launch_write_pattern(LaunchStream queue, void* words, std::uint64_t count,
                          WordPattern pattern);
// Adds to `*wrong`.
void launch_check_pattern(LaunchStream queue, const void* words, std::uint64_t count,
                          WordPattern pattern, WrongWords* wrong);

}  // namespace gridrun
