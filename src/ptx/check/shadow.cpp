#include "ptx/check/shadow.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <utility>

namespace gridrun::ptx {
namespace {

Stamp of_lane(Stamp first, Stamp lane) {
  return first == 0 ? 0 : first + (lane << stamp_thread_shift);
}

Shadow::Reads of_lane(const Shadow::Reads& first, Stamp lane) {
  return {of_lane(first[0], lane), of_lane(first[1], lane)};
}

template <class T>
std::span<T> copy_of(const T* bytes, std::size_t count, Arena& arena) {
  const bool same = std::memcmp(bytes, bytes + 1, count - 1) == 0;
  const std::span<T> copy = arena.take<T>(same ? 1 : count);
  std::memcpy(copy.data(), bytes, copy.size());
  return copy;
}

template <class T>
void put_back(std::span<T> copy, T* bytes, std::size_t count) {
  std::fill_n(bytes, count, copy[0]);
  std::ranges::copy(copy, bytes);
}

// Reading a fresh page and then writing it takes two faults, and the second interrupts every core.
void touch_for_writing(void* bytes, std::size_t count) {
  for (const std::size_t at : {std::size_t{0}, count - 1}) {
    std::atomic_ref(static_cast<unsigned char*>(bytes)[at]).fetch_or(0, std::memory_order_relaxed);
  }
}

}  // namespace

StampLayout::StampLayout(std::uint64_t blocks, std::uint64_t sites)
    : time_shift_(site_shift + std::bit_width(sites)),
      block_shift_(std::max<unsigned>(64 - std::bit_width(blocks), time_shift_)) {}

void Shadow::Page::split(unsigned size_bits, Arena& arena) {
  const unsigned bits = untouched() ? size_bits : std::min(size_bits, cell_bits);
  const unsigned by_bits = std::exchange(cell_bits, bits) - bits;
  const unsigned lane_bits = std::exchange(in_rows, false) ? row_bits : 0;
  const auto spread = [&]<class Entry>(std::span<Entry>& entries) {
    if (entries.empty()) return;
    const std::span<Entry> cells = arena.take<Entry>(entry_count());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t old = i >> by_bits;
      cells[i] = of_lane(entries[old >> lane_bits], old & ((1U << lane_bits) - 1));
    }
    arena.give_back(std::exchange(entries, cells));
  };
  spread(writes);
  spread(reads);
}

Shadow::Shadow(Region& region) : region_(region), table_((region.size >> page_bits) + 1) {}

std::span<Shadow::Page*> Shadow::pages() const {
  return {table_.get(), (region_.size >> page_bits) + 1};
}

Shadow::Page& Shadow::add_page(std::uint64_t number, Arena& arena) {
  const std::uint64_t offset = number << page_bits;
  Page* made = new (arena.take<Page>(1).data())
      Page{.offset = offset, .size = std::min(page_size, region_.size - offset)};
  Page* first = nullptr;
  return std::atomic_ref(pages()[number]).compare_exchange_strong(first, made) ? *made : *first;
}

void Shadow::save(Page& page, Arena& arena) const {
  const std::scoped_lock lock(page.lock);
  if (page.saved) return;
  touch_for_writing(region_.data + page.offset, page.size);
  page.saved_data = copy_of(region_.data + page.offset, page.size, arena);
  if (region_.all_set) {
    page.saved_states = copy_of(&is_set, 1, arena);
  } else {
    touch_for_writing(region_.states + page.offset, page.size);
    page.saved_states = copy_of(region_.states + page.offset, page.size, arena);
  }
  page.saved = true;
}

void Shadow::restore() {
  for (const Page* page : pages()) {
    if (!page || !page->saved) continue;
    put_back(page->saved_data, region_.data + page->offset, page->size);
    if (!region_.all_set) put_back(page->saved_states, region_.states + page->offset, page->size);
  }
}

void Shadow::forget_accesses(Arena& arena) {
  for (Page* page : pages()) {
    if (!page) continue;
    arena.give_back(std::exchange(page->writes, {}));
    arena.give_back(std::exchange(page->reads, {}));
    page->in_rows = true;
  }
}

}  // namespace gridrun::ptx
