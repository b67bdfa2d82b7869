// Finds accesses that conflict with no order between them.
#pragma once

#include <cstdint>
#include <vector>

#include "ptx/check/shadow.hpp"
#include "ptx/lanes.hpp"

namespace gridrun::ptx {

class Warp;

// The lanes of one access that fall in one array.
struct Span {
  enum class Pattern : std::uint8_t { scattered, one_place, consecutive };
  Region* region = nullptr;
  const Site* site = nullptr;
  unsigned size = 0;
  LaneMask lanes = 0;
  Pattern pattern = Pattern::scattered;      // of all 32 offsets
  alignas(64) Lanes<std::uint64_t> offsets;  // those of other lanes repeat the first lane's
};

// A warp's view of the past, for telling most earlier accesses from conflicts in a few steps.
struct Viewpoint {
  Stamp first_lane;  // the stamp of the access that is being made
  Stamp block_start;
  Stamp until_barrier;  // from `block_start`
  Stamp warp_synchronised;
  Stamp thread_bits;

  [[nodiscard]] bool plainly_before(Stamp earlier, Stamp own) const {
    const Stamp differing = (earlier ^ own) & thread_bits;
    return earlier == 0 || earlier - block_start < until_barrier || differing == 0 ||
           (differing < (Stamp{warp_size} << stamp_thread_shift) && earlier < warp_synchronised);
  }
};

// Between two barriers, most shared arrays are only read. So their reads are just listed, and reach
// the shadow only if a write follows before the next barrier.
class alignas(line_pair) SharedAccesses {
 public:
  SharedAccesses(Region& region, Arena& arena) : shadow_(region), arena_(arena), reads_(&arena) {}

  void start_block();
  void pass_barrier();
  void check(Warp& warp, const Span& span, LaneMask unchanged);

 private:
  struct Read {
    alignas(64) Lanes<std::uint32_t> offsets;
    Viewpoint viewpoint;
    LaneMask lanes;
    unsigned size;
    bool is_row;
  };

  void record_listed_reads();

  Shadow shadow_;
  Arena& arena_;
  bool written_ = false;
  std::pmr::vector<Read> reads_;  // the first `listed_` are in use
  std::size_t listed_ = 0;
};

// `unchanged` are the lanes that wrote what was there already.
void check_global_races(Warp& warp, const Span& span, LaneMask unchanged);

// The slow half: `earlier` and a lane of `span` touch the same bytes, and one of them writes.
void judge_conflict(Warp& warp, const Span& span, unsigned lane, Stamp earlier, Stamp own);

}  // namespace gridrun::ptx
