#include "ptx/execute/block.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ptx/execute/grid.hpp"

namespace gridrun::ptx {
namespace {

constexpr std::uint64_t steps_in_a_slice = 1 << 18;

}  // namespace

SharedRegion::SharedRegion(const SharedArray& array, Address own_address, std::uint64_t bytes,
                           Arena& arena)
    : reserved(array.reserved), own_data(bytes, &arena), own_states(bytes, &arena) {
  name = array.name;
  space = Space::shared;
  address = own_address;
  size = bytes;
  data = own_data.data();
  states = own_states.data();
  accesses = std::make_unique<SharedAccesses>(*this, arena);
}

Block::Block(Grid& own_grid, Arena& own_arena) : grid(own_grid), arena(own_arena) {
  const LaunchShape& shape = grid.launch.shape;
  for (const SharedArray& array : grid.kernel.shared_arrays) {
    shared.push_back(
        std::make_unique<SharedRegion>(array, shared_window + small_array_address(shared.size()),
                                       array.dynamic ? shape.shared_bytes : array.size, arena));
  }
  while (warps_.size() * warp_size < shape.block.volume()) {
    warps_.push_back(std::make_unique<Warp>(*this, warps_.size()));
  }
}

void Block::start(std::uint64_t number) {
  const Dim3& extent = grid.launch.shape.grid;
  index = {static_cast<std::uint32_t>(number % extent.x),
           static_cast<std::uint32_t>(number / extent.x % extent.y),
           static_cast<std::uint32_t>(number / extent.x / extent.y)};
  order = {.block = number};
  for (const auto& region : shared) {
    std::ranges::fill(region->own_data, std::byte{0});
    std::ranges::fill(region->own_states, never_written);
    region->set_prefix = 0;
    region->all_set = region->reserved;
    region->accesses->start_block();
  }
  phase_barriers.clear();
  for (Barrier& barrier : barriers_) {
    if (barrier.arrived != 0) barrier = {};
  }
  for (const auto& warp : warps_) warp->start();
  alive_ = ~WarpMask{0} >> (32 - warps_.size());
  some_exited_ = false;
  steps = nanoseconds_slept = 0;
}

// Returns whether any warp could run.
bool Block::run_each_warp() {
  bool ran = false;
  for (std::size_t i = 0; i < warps_.size(); ++i) {
    Warp& warp = *warps_[grid.plan.reversed ? warps_.size() - 1 - i : i];
    if (!warp.can_run()) continue;
    warp.run();
    ran = true;
  }
  return ran;
}

Block::State Block::run() {
  const std::uint64_t first_step = steps;
  const std::uint64_t first_changes = changes;
  busy = false;
  while (alive_ != 0) {
    const std::uint64_t changes_before = changes;
    const std::uint64_t polls_before = polls;
    if (!run_each_warp()) report_deadlock();
    if (alive_ == 0) break;
    if (polls != polls_before && changes == changes_before) {
      return busy || changes != first_changes ? State::busy : State::idle;
    }
    if (steps - first_step >= steps_in_a_slice || busy) return State::busy;
  }
  return State::finished;
}

void Block::report_deadlock() const {
  std::vector<Party> parties;
  for (const bool polling : {true, false}) {
    for (const auto& warp : warps_) {
      for (const Split& split : warp->splits()) {
        if (polling == (split.state == Split::State::waiting)) continue;
        const Split at{split.frame, split.pc + (polling ? 1 : 0), split.lanes};
        parties.push_back(warp->party_at(at, polling ? "polls" : "waits"));
      }
    }
  }
  const auto elsewhere = std::ranges::find_if(parties, [&](const Party& party) {
    return party.line != parties[0].line || party.file != parties[0].file;
  });
  const bool is_polling = parties[0].action.ends_with("polls");
  const Allocation* const polled = is_polling ? grid.memory.find(last_polled) : nullptr;
  if (polled && (polled->owner == Owner::pinned || polled->owner == Owner::managed ||
                 polled->owner == Owner::registered)) {
    grid.refuse({parties[0],
                 "it waits on memory that the host may write, and here the host does not run "
                 "beside a kernel"});
  }
  const std::string_view cause = is_polling ? "nothing changes the value that it polls"
                                            : "its threads wait for others that never come";
  Finding finding{FindingKind::deadlock,
                  fmt::format("{} cannot go on: {}", grid.block_name(order.block), cause),
                  parties[0]};
  if (elsewhere != parties.end()) finding.other = *elsewhere;
  grid.stop(Ending::deadlock, finding);
}

std::uint64_t Block::digest() const {
  std::uint64_t sum = 0;
  for (const auto& warp : warps_) {
    for (const Split& split : warp->splits()) sum += split.frame->digest() * (split.pc + 1);
  }
  return sum;
}

void Block::arrive(Warp& warp, const Arrival& arrival) {
  Barrier& barrier = barriers_.at(arrival.barrier);
  barrier.arrived |= lane_bit(warp.number);
  barrier.expected_threads = arrival.expected_threads;
  barrier.tally.voters += std::popcount(warp.alive());
  barrier.tally.in_favour += std::popcount(arrival.votes);
  if (arrival.waits) barrier.waiting |= lane_bit(warp.number);
  warp.at_barrier = arrival.waits;
  if (arrival.expected_threads != 0)
    barrier.clock.join(warp.order.past(warp.alive(), warp.alive()));
  if (!is_complete(barrier)) return;
  complete(barrier);
}

bool Block::is_complete(const Barrier& barrier) const {
  const unsigned exited_warps = warps_.size() - std::popcount(alive_);
  const unsigned arrived_threads = warp_size * std::popcount(barrier.arrived);
  if (barrier.expected_threads != 0 && arrived_threads >= barrier.expected_threads) return true;
  return barrier.arrived != 0 && (alive_ & ~barrier.arrived) == 0 &&
         arrived_threads + (warp_size * exited_warps) >= barrier.expected_threads;
}

void Block::complete(Barrier& barrier) {
  if (barrier.waiting == alive_) order_whole_block();
  if (some_exited_ && barrier.expected_threads == 0 && barrier.waiting != 0 && !warned_of_exit_) {
    warned_of_exit_ = true;
    const Warp& waiter = *warps_[first_lane(barrier.waiting)];
    grid.report({FindingKind::barrier_after_exit,
                 fmt::format("some threads of {} have exited, and never reach this barrier",
                             grid.block_name(order.block)),
                 waiter.party_at(waiter.splits()[0], "waits")});
  }
  for (const unsigned number : EachLane(barrier.waiting)) {
    Warp& warp = *warps_[number];
    warp.order.knowledge.acquire(barrier.clock);
    for (const Split& split : warp.splits()) {
      // NOLINTNEXTLINE(*-static-cast-downcast)
      static_cast<const BlockBarrier&>(split.previous()).take_result(warp, split, barrier.tally);
    }
    warp.leave_barrier();
  }
  barrier = {};
}

void Block::order_whole_block() {
  order.barrier_time = ++order.now;
  Knowledge common;
  for (const auto& warp : warps_) common.join(warp->order.knowledge);
  for (const auto& warp : warps_) warp->order.knowledge = common;
  for (const auto& region : shared) {
    region->accesses->pass_barrier();
    region->note_if_all_set();
  }
}

void Block::note_exit(const Warp& warp) {
  ++changes;
  some_exited_ = true;
  if (warp.alive() != 0) return;
  alive_ &= ~lane_bit(warp.number);
  for (Barrier& barrier : barriers_) {
    if (barrier.arrived != 0 && is_complete(barrier)) complete(barrier);
  }
}

}  // namespace gridrun::ptx
