// One attempt at a launch: it hands out the blocks, gathers what they find, and can be undone.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <set>
#include <string>
#include <unordered_set>

#include "ptx/check/racy_reads.hpp"
#include "ptx/execute/block.hpp"
#include "ptx/launch.hpp"

namespace gridrun::ptx {

// How to attempt a launch. An attempt that proves it wrong corrects it, and is undone.
struct Plan {
  bool parallel = false;
  bool reversed = false;  // the last block and the last warp first
  // Reads of an array are checked for races only once it is known to be written.
  std::set<const Region*> written;
  std::uint64_t written_up_to_bytes = 0;  // any array of at most this size is taken to be written
  // Their values are followed as if they were unset, to see whether anything comes of them.
  RacyReads traced_reads;
  // Where the records of all pages would take too much memory, the launch is repeated, and each
  // turn checks the pages whose number leaves it as the remainder.
  unsigned turns = 1;
  unsigned turn = 0;
};

class Grid {
 public:
  Grid(const Kernel& own_kernel, const Launch& own_launch, Memory& own_memory, Plan& own_plan);
  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;
  ~Grid();

  // Returns false if the plan was wrong.
  bool run();
  void undo();

  void use(Region& region, bool writes) {
    const Use so_far = region.use.load(std::memory_order_acquire);
    if (so_far != Use::watched && (writes || so_far == Use::untouched)) begin_use(region, writes);
  }

  // The race checker has taken this much for a page's cells. Too much ends the attempt.
  void count_record_bytes(std::uint64_t bytes);
  // Whether this is the first such conflict between these two sites.
  bool is_new(FindingKind kind, std::uint32_t site, std::uint32_t other_site);
  void report(Finding finding);
  void report_unset(ByteState origin, Party user, std::string_view use);
  // Returns only if the launch allows it.
  void report_stray_access(Finding finding);
  [[noreturn]] void stop(Ending ending, Finding finding);
  [[noreturn]] void refuse(Unsupported unsupported);

  [[nodiscard]] std::string thread_name(unsigned thread) const;
  [[nodiscard]] std::string block_name(std::uint64_t block) const;

  const Kernel& kernel;
  const Launch& launch;
  Memory& memory;
  Plan& plan;
  const StampLayout stamps;
  std::vector<const Site*> sites;
  Region parameters;
  LocalArea nowhere;           // takes the stray accesses that are allowed
  Address grid_workspace = 0;  // where cooperative groups keep the grid's barrier
  Flags flags;
  RacyReads racy_reads;
  bool traced_value_used = false;
  LaunchResult result;

 private:
  class Scheduler;
  class Interrupted : public std::exception {};

  void begin_use(Region& region, bool writes);
  void require_one_thread();
  [[noreturn]] void interrupt();
  void check_in(std::uint64_t blocks_finished, bool waiting);

  std::vector<std::byte> parameter_bytes_;
  alignas(line_pair) std::mutex mutex_;
  std::vector<Region*> used_;
  std::vector<Arena> arenas_;  // one for each host thread
  std::deque<Shadow> shadows_;
  std::unordered_set<std::uint64_t> conflicts_;
  std::atomic<std::uint64_t> next_block_ = 0;
  std::uint64_t blocks_done_ = 0;
  alignas(line_pair) std::atomic<std::int64_t> record_bytes_left_;
  alignas(line_pair) std::atomic<bool> interrupted_ = false;
  bool plan_was_wrong_ = false;
  bool needs_one_thread_ = false;
  bool needs_turns_ = false;
};

}  // namespace gridrun::ptx
