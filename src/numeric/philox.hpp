// The random bits behind seeded inputs.
#pragma once

#include <cstdint>
#include <span>

namespace gridrun {

// Philox4x32-10 (Salmon et al., 2011). The key is the seed, and the counter is (block's low half,
// high half, stream, last_word).
struct Philox {
  std::uint64_t seed = 0;
  std::uint32_t stream = 0;
  std::uint32_t last_word = 0;

  // Blocks are made this many at a time.
  static constexpr std::size_t batch_blocks = 32;

  // Four words for each block from `first_block` on; `words` holds whole batches.
  void fill(std::uint64_t first_block, std::span<std::uint32_t> words) const;
};

}  // namespace gridrun
