// The accesses that a launch has made to one array, and what the array held before.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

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

class Shadow {
 public:
  static constexpr unsigned page_bits = 12;
  static constexpr std::uint64_t page_size = 1 << page_bits;

  // A cell is as wide as the narrowest access that its page has had.
  struct Page {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    unsigned cell_bits = 4;
    std::vector<Stamp> writes;  // the last store to each cell; empty until there is one
    // Two reads or atomics, by threads as far apart as possible; empty until there is one.
    std::vector<std::array<Stamp, 2>> reads;
    std::mutex mutex;
    std::atomic<bool> saved = false;
    std::vector<std::byte> saved_data;
    std::vector<ByteState> saved_states;  // just one, if all were the same

    [[nodiscard]] std::size_t cell_count() const { return ((size - 1) >> cell_bits) + 1; }
    void narrow_cells(unsigned bits);
  };

  explicit Shadow(Region& region);

  Page& page_at(std::uint64_t offset) {
    Page* page = std::atomic_ref(table_.get()[offset >> page_bits]).load(std::memory_order_acquire);
    return page ? *page : add_page(offset >> page_bits);
  }
  // Keeps the contents of this offset's page, unless they are kept already.
  void save(std::uint64_t offset);
  void restore();
  void forget_accesses();

 private:
  Page& add_page(std::uint64_t number);

  Region& region_;
  ZeroedArray<Page*> table_;
  std::mutex mutex_;
  std::deque<Page> pages_;
};

}  // namespace gridrun::ptx
