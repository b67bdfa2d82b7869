#include "ptx/check/shadow.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace gridrun::ptx {
namespace {

template <class Cell>
void split_cells(std::vector<Cell>& cells, std::size_t count, unsigned by_bits) {
  if (cells.empty()) return;
  cells.reserve(count);
  cells.resize(count);
  for (std::size_t i = count; i-- > 0;) cells[i] = cells[i >> by_bits];
}

}  // namespace

StampLayout::StampLayout(std::uint64_t blocks, std::uint64_t sites)
    : time_shift_(site_shift + std::bit_width(sites)),
      block_shift_(std::max<unsigned>(64 - std::bit_width(blocks), time_shift_)) {}

void Shadow::Page::narrow_cells(unsigned bits) {
  const unsigned by_bits = cell_bits - bits;
  cell_bits = bits;
  split_cells(writes, cell_count(), by_bits);
  split_cells(reads, cell_count(), by_bits);
}

Shadow::Shadow(Region& region) : region_(region), table_((region.size >> page_bits) + 1) {}

Shadow::Page& Shadow::add_page(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  const std::atomic_ref entry(table_.get()[number]);
  if (!entry.load()) {
    Page& page = pages_.emplace_back();
    page.offset = number << page_bits;
    page.size = std::min(page_size, region_.size - page.offset);
    entry = &page;
  }
  return *entry.load();
}

void Shadow::save(std::uint64_t offset) {
  Page& page = page_at(offset);
  if (page.saved.load(std::memory_order_acquire)) return;
  const std::scoped_lock lock(page.mutex);
  if (page.saved) return;
  page.saved_data.assign(region_.data + page.offset, region_.data + page.offset + page.size);
  if (region_.all_set) {
    page.saved_states = {is_set};
  } else {
    const ByteState* states = region_.states + page.offset;
    const bool same = std::memcmp(states, states + 1, page.size - 1) == 0;
    page.saved_states.assign(states, states + (same ? 1 : page.size));
  }
  page.saved = true;
}

void Shadow::restore() {
  for (const Page& page : pages_) {
    if (!page.saved) continue;
    std::ranges::copy(page.saved_data, region_.data + page.offset);
    if (region_.all_set) continue;
    std::fill_n(region_.states + page.offset, page.size, page.saved_states[0]);
    std::ranges::copy(page.saved_states, region_.states + page.offset);
  }
}

void Shadow::forget_accesses() {
  for (Page& page : pages_) {
    page.writes.clear();
    page.reads.clear();
  }
}

}  // namespace gridrun::ptx
