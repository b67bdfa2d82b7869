// One thread block: its warps, its shared memory and its barriers.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "ptx/check/races.hpp"
#include "ptx/execute/warp.hpp"

namespace gridrun::ptx {

struct alignas(line_pair) SharedRegion : Region {
  SharedRegion(const SharedArray& array, Address own_address, std::uint64_t bytes, Arena& arena);

  bool reserved;  // the toolkit's own, which counts as set and has no races that a user could mend
  std::pmr::vector<std::byte> own_data;
  std::pmr::vector<ByteState> own_states;
  std::unique_ptr<SharedAccesses> accesses;
};

// What one warp brings to `bar.sync`, `bar.arrive` or `bar.red`.
struct Arrival {
  unsigned barrier = 0;
  unsigned expected_threads = 0;  // 0 for the whole block
  bool waits = true;
  LaneMask votes = 0;
};

// The votes at a barrier that is complete.
struct Tally {
  unsigned voters = 0;
  unsigned in_favour = 0;
};

class BlockBarrier : public Meeting {
 public:
  virtual void take_result(Warp& warp, const Split& split, Tally tally) const = 0;
};

// An `mbarrier` object.
struct PhaseBarrier {
  std::int64_t expected = 0;
  std::int64_t pending = 0;
  std::int64_t pending_bytes = 0;
  std::uint64_t phase = 0;
  Clock arrived;
  Clock completed;
};

class alignas(line_pair) Block {
 public:
  enum class State : std::uint8_t { busy, idle, finished };

  static constexpr unsigned barrier_count = 16;

  Block(Grid& own_grid, Arena& own_arena);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() = default;

  void start(std::uint64_t number);
  // Gives each warp turns for a few milliseconds at most. A block is idle if it only polled.
  State run();
  [[noreturn]] void report_deadlock() const;
  // Equal for two rounds only if the block is stuck for good.
  [[nodiscard]] std::uint64_t digest() const;

  void arrive(Warp& warp, const Arrival& arrival);
  void note_exit(const Warp& warp);

  Grid& grid;
  Arena& arena;  // of the host thread that runs it
  BlockOrder order;
  std::array<std::uint32_t, 3> index{};
  std::vector<std::unique_ptr<SharedRegion>> shared;
  std::map<Address, PhaseBarrier> phase_barriers;
  std::unordered_map<const Instruction*, ByteState> origins;
  std::uint64_t changes = 0;  // rises with everything that could end another thread's polling
  std::uint64_t polls = 0;
  Address last_polled = 0;
  bool busy = false;  // some warp has used up a turn on work
  std::uint64_t steps = 0;
  std::uint64_t thread_instructions = 0;
  std::uint64_t nanoseconds_slept = 0;

 private:
  using WarpMask = std::uint32_t;
  struct Barrier {
    WarpMask arrived = 0;
    WarpMask waiting = 0;
    unsigned expected_threads = 0;
    Tally tally;
    Clock clock;
  };

  [[nodiscard]] bool is_complete(const Barrier& barrier) const;
  void complete(Barrier& barrier);
  void order_whole_block();
  bool run_each_warp();

  std::vector<std::unique_ptr<Warp>> warps_;
  WarpMask alive_ = 0;
  std::array<Barrier, barrier_count> barriers_;
  bool some_exited_ = false;
  bool warned_of_exit_ = false;
};

}  // namespace gridrun::ptx
