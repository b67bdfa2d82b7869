// The H100's special-function unit, bit for bit. It reads and writes subnormals as zero.
#pragma once

#include <cstdint>

namespace gridrun::ptx::arithmetic::special {

// On f32 bits.
std::uint32_t reciprocal(std::uint32_t bits);
std::uint32_t reciprocal_root(std::uint32_t bits);
std::uint32_t square_root(std::uint32_t bits);
std::uint32_t exp2(std::uint32_t bits);
std::uint32_t log2(std::uint32_t bits);
std::uint32_t tanh(std::uint32_t bits);  // which passes subnormals through
std::uint32_t sine_of_turns(std::uint32_t bits);
std::uint32_t cosine_of_turns(std::uint32_t bits);

}  // namespace gridrun::ptx::arithmetic::special
