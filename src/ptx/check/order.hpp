// What a warp knows about the order of accesses, and how fences and flags pass that on.
#pragma once

#include <cstdint>
#include <vector>

#include "ptx/addresses.hpp"
#include "ptx/arena.hpp"
#include "ptx/check/clock.hpp"
#include "ptx/check/flags.hpp"
#include "ptx/decode/kernel.hpp"

namespace gridrun::ptx {

// An access, as the race checker remembers it. Times count a block's synchronisations, from 1.
struct Event {
  std::uint64_t block = 0;
  std::uint64_t time = 0;
  unsigned thread = 0;
};

// Clocks are kept for whole warps: a lane has the benefit of its neighbours' fences, as on a GPU.
struct Knowledge {
  Clock acquired;
  Clock seen;               // also what was read through a flag, with no fence after it yet
  Clock seen_in_block;      // the part of that which this block released
  Clock released_to_block;  // what a flag that is written now carries
  Clock released_to_device;

  void join(const Knowledge& other);
  void acquire(const Clock& clock);
};

struct BlockOrder {
  std::uint64_t block = 0;
  std::uint64_t now = 1;
  std::uint64_t barrier_time = 0;  // of the last barrier that every thread waited at
  Flags flags;
};

enum class Ordering : std::uint8_t { ordered, lacks_acquire, unordered };

class WarpOrder {
 public:
  WarpOrder(BlockOrder& block, unsigned warp, Arena& arena)
      : block_(block), warp_(warp), met_(&arena) {}

  void start();
  // `lanes` wait for each other; `alive` are all that have not exited.
  void synchronise(LaneMask lanes, LaneMask alive);
  // Everything that has happened before now for these lanes.
  Clock past(LaneMask lanes, LaneMask alive);
  void release(Scope scope, LaneMask lanes, LaneMask alive);
  void acquire(Scope scope);
  // `device_flags` is null for shared memory, and for an access of block scope.
  void write_flag(Address address, Flags* device_flags);
  void read_flag(Address address, const Flags* device_flags);

  [[nodiscard]] Ordering ordering(const Event& earlier, unsigned lane) const;
  [[nodiscard]] std::uint64_t synchronised_time() const { return synchronised_; }

  Knowledge knowledge;

 private:
  BlockOrder& block_;
  unsigned warp_;
  std::uint64_t synchronised_ = 0;  // when all lanes last met
  // [a][b]: lane b's accesses before this time are ordered before lane a. Empty until only some
  // lanes meet.
  std::pmr::vector<Lanes<std::uint64_t>> met_;
};

}  // namespace gridrun::ptx
