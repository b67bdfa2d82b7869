#include "ptx/check/order.hpp"

#include <algorithm>

namespace gridrun::ptx {
namespace {

// A block's key, then those of its 32 warps, then those of its 1024 threads.
Clock::Key block_key(std::uint64_t block) { return block << 11; }
Clock::Key warp_key(std::uint64_t block, unsigned warp) { return block_key(block) + 32 + warp; }
Clock::Key thread_key(std::uint64_t block, unsigned thread) {
  return block_key(block) + 1024 + thread;
}

bool covers(const Clock& clock, const Event& event) {
  return !clock.empty() &&
         (event.time < clock.time_of(block_key(event.block)) ||
          event.time < clock.time_of(warp_key(event.block, event.thread / warp_size)) ||
          event.time < clock.time_of(thread_key(event.block, event.thread)));
}

}  // namespace

void Knowledge::join(const Knowledge& other) {
  acquired.join(other.acquired);
  seen.join(other.seen);
  seen_in_block.join(other.seen_in_block);
  released_to_block.join(other.released_to_block);
  released_to_device.join(other.released_to_device);
}

void Knowledge::acquire(const Clock& clock) {
  acquired.join(clock);
  seen.join(clock);
}

void WarpOrder::start() {
  knowledge = {};
  synchronised_ = 0;
  met_.clear();
}

void WarpOrder::synchronise(LaneMask lanes, LaneMask alive) {
  const std::uint64_t now = ++block_.now;
  if (lanes == alive) {
    synchronised_ = now;
    met_.clear();
    return;
  }
  met_.resize(warp_size);
  Lanes<std::uint64_t> together{};
  for (const unsigned lane : EachLane(lanes)) {
    for (unsigned i = 0; i < warp_size; ++i) together[i] = std::max(together[i], met_[lane][i]);
    together[lane] = now;
  }
  for (const unsigned lane : EachLane(lanes)) met_[lane] = together;
}

Clock WarpOrder::past(LaneMask lanes, LaneMask alive) {
  const std::uint64_t now = ++block_.now;
  Clock clock = knowledge.seen;
  clock.advance(block_key(block_.block), block_.barrier_time);
  clock.advance(warp_key(block_.block, warp_), lanes == alive ? now : synchronised_);
  if (lanes == alive) return clock;
  for (const unsigned lane : EachLane(lanes)) {
    const Clock::Key first = thread_key(block_.block, warp_ * warp_size);
    clock.advance(first + lane, now);
    for (unsigned i = 0; i < met_.size(); ++i) clock.advance(first + i, met_[lane][i]);
  }
  return clock;
}

void WarpOrder::release(Scope scope, LaneMask lanes, LaneMask alive) {
  const Clock clock = past(lanes, alive);
  knowledge.released_to_block.join(clock);
  if (scope == Scope::device) knowledge.released_to_device = knowledge.released_to_block;
}

void WarpOrder::acquire(Scope scope) {
  if (scope == Scope::device) knowledge.acquired = knowledge.seen;
  if (scope == Scope::block) knowledge.acquired.join(knowledge.seen_in_block);
}

void WarpOrder::write_flag(Address address, Flags* device_flags) {
  if (!knowledge.released_to_block.empty()) block_.flags.join(address, knowledge.released_to_block);
  if (device_flags && !knowledge.released_to_device.empty()) {
    device_flags->join(address, knowledge.released_to_device);
  }
}

void WarpOrder::read_flag(Address address, const Flags* device_flags) {
  if (const Clock* clock = block_.flags.find(address)) {
    knowledge.seen_in_block.join(*clock);
    knowledge.seen.join(*clock);
  }
  if (const Clock* clock = device_flags ? device_flags->find(address) : nullptr) {
    knowledge.seen.join(*clock);
  }
}

Ordering WarpOrder::ordering(const Event& earlier, unsigned lane) const {
  const bool in_warp = earlier.block == block_.block && earlier.thread / warp_size == warp_;
  if (in_warp && !met_.empty() && earlier.time < met_[lane][earlier.thread % warp_size]) {
    return Ordering::ordered;
  }
  if (covers(knowledge.acquired, earlier)) return Ordering::ordered;
  return covers(knowledge.seen, earlier) ? Ordering::lacks_acquire : Ordering::unordered;
}

}  // namespace gridrun::ptx
