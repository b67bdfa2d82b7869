// The accesses that a launch has made to one array, and what the array held before.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>
#include <thread>

#include "ptx/arena.hpp"
#include "ptx/check/order.hpp"
#include "ptx/region.hpp"

namespace gridrun::ptx {

// An access in 64 bits. From the top: block, time, site, thread, and two flags. 0 is no access.
using Stamp = std::uint64_t;
inline constexpr Stamp stamp_writes = 1;
inline constexpr Stamp stamp_repeats = 2;  // a store of what a racing store has just put there
inline constexpr unsigned stamp_thread_shift = 2;

// Time gets the bits that this launch's blocks and sites leave.
class StampLayout {
 public:
  StampLayout(std::uint64_t blocks, std::uint64_t sites);

  [[nodiscard]] Stamp pack(const Event& event, std::uint32_t site = 0) const {
    return (event.block << block_shift_) | (event.time << time_shift_) |
           (Stamp{site} << site_shift) | (Stamp{event.thread} << stamp_thread_shift);
  }
  [[nodiscard]] Event event(Stamp stamp) const {
    return {stamp >> block_shift_, (stamp >> time_shift_) & last_time(),
            static_cast<unsigned>(stamp >> stamp_thread_shift) % 1024};
  }
  [[nodiscard]] std::uint32_t site(Stamp stamp) const {
    return (stamp & ((Stamp{1} << time_shift_) - 1)) >> site_shift;
  }
  [[nodiscard]] std::uint64_t last_time() const {
    return (std::uint64_t{1} << (block_shift_ - time_shift_)) - 1;
  }
  // The bits that tell threads apart.
  [[nodiscard]] Stamp thread_bits() const { return pack({~std::uint64_t{0}, 0, 1023}); }

 private:
  static constexpr unsigned site_shift = stamp_thread_shift + 10;
  unsigned time_shift_;
  unsigned block_shift_;
};

// Held for a few nanoseconds, and seldom wanted by two threads. It has half of a mutex's cost.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

// Its pages lie in the arenas of the threads that first need them.
class Shadow {
 public:
  static constexpr unsigned page_bits = 12;
  static constexpr std::uint64_t page_size = 1 << page_bits;
  static constexpr unsigned row_bits = 5;

  // Two reads or atomics, by threads as far apart as possible.
  using Reads = std::array<Stamp, 2>;

  // A cell is as wide as the narrowest access that its page has had. A row is 32 cells, aligned.
  // While every access has been a warp's to a row, lane i to cell i, only lane 0's stamps are kept.
  struct Page {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::span<Stamp> writes;  // the last store to each cell or row; empty until there is one
    std::span<Reads> reads;   // likewise
    unsigned cell_bits = 0;
    bool in_rows = true;
    SpinLock lock;
    std::atomic<bool> saved = false;
    // Of each, just one if all were the same.
    std::span<std::byte> saved_data;
    std::span<ByteState> saved_states;

    [[nodiscard]] bool untouched() const { return writes.empty() && reads.empty(); }
    [[nodiscard]] unsigned entry_bits() const { return cell_bits + (in_rows ? row_bits : 0); }
    [[nodiscard]] std::size_t entry_count() const { return ((size - 1) >> entry_bits()) + 1; }
    // Gives each cell its own stamps, and makes cells no wider than an access of this size.
    void split(unsigned size_bits, Arena& arena);

    template <class Entry>
    void provide(std::span<Entry>& entries, Arena& arena) const {
      if (!entries.empty()) return;
      entries = arena.take<Entry>(entry_count());
      std::memset(entries.data(), 0, entries.size_bytes());
    }
  };

  explicit Shadow(Region& region);

  Page& page_at(std::uint64_t offset, Arena& arena) {
    Page* page = std::atomic_ref(table_.get()[offset >> page_bits]).load(std::memory_order_acquire);
    return page ? *page : add_page(offset >> page_bits, arena);
  }
  // Keeps the contents of this offset's page, unless they are kept already.
  void save(std::uint64_t offset, Arena& arena) {
    Page& page = page_at(offset, arena);
    if (!page.saved.load(std::memory_order_acquire)) save(page, arena);
  }
  void restore();
  void forget_accesses(Arena& arena);

 private:
  Page& add_page(std::uint64_t number, Arena& arena);
  void save(Page& page, Arena& arena) const;
  [[nodiscard]] std::span<Page*> pages() const;  // null where there has been no access

  Region& region_;
  ZeroedArray<Page*> table_;
};

}  // namespace gridrun::ptx
