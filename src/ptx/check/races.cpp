#include "ptx/check/races.hpp"

#include <algorithm>
#include <bit>
#include <mutex>

#include "numeric/simd.hpp"
#include "ptx/execute/grid.hpp"

namespace gridrun::ptx {
namespace {

constexpr std::size_t most_listed_reads = 1 << 14;

Viewpoint viewpoint_of(Warp& warp, const Site& site) {
  const StampLayout& layout = warp.grid.stamps;
  const BlockOrder& order = warp.block.order;
  if (order.now > layout.last_time()) {
    warp.refuse("a block of this grid synchronises more often than the race checker can count");
  }
  return {.first_lane = layout.pack({order.block, order.now, warp.thread(0)}, site.number) |
                        (site.writes ? stamp_writes : 0),
          .block_start = layout.pack({order.block}),
          .until_barrier = layout.pack({0, order.barrier_time}),
          .warp_synchronised = layout.pack({order.block, warp.order.synchronised_time()}),
          .thread_bits = layout.thread_bits()};
}

// Keeps the two accesses that are likeliest to conflict with a later one.
[[gnu::always_inline]] inline void remember(Shadow::Reads& kept, Stamp own, const Viewpoint& view) {
  const auto hides_atomic = [&](Stamp old) { return (old & ~own & stamp_writes) != 0; };
  const auto distance = [&](Stamp other) { return (kept[0] ^ other) & view.thread_bits; };
  if (view.plainly_before(kept[0], own) && !hides_atomic(kept[0])) {
    kept[0] = own;
  } else if (hides_atomic(kept[1]) && !hides_atomic(kept[0])) {
    if (distance(own) > distance(kept[1])) kept[0] = own;
  } else if (distance(own) >= distance(kept[1]) || view.plainly_before(kept[1], own) ||
             ((own ^ kept[0]) & (own ^ kept[1]) & stamp_writes) != 0) {
    kept[1] = own;
  }
}

// Visits the cells of the leading lanes that fall in this page, and returns the other lanes.
template <class Offset, class Visit>
LaneMask visit_page(Shadow::Page& page, const Lanes<Offset>& offsets, LaneMask lanes, unsigned size,
                    const Visit& visit) {
  const std::uint64_t page_offset = page.offset;
  const unsigned cell_bits = page.cell_bits;
  const std::span writes(page.writes);
  const std::span reads(page.reads);
  for (; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = first_lane(lanes);
    const std::uint64_t within = offsets[lane] - page_offset;
    if (within >= Shadow::page_size) break;
    std::size_t cell = within >> cell_bits;
    const std::size_t end = (within + size) >> cell_bits;
    do {
      visit(writes.empty() ? nullptr : &writes[cell], reads.empty() ? nullptr : &reads[cell], lane);
    } while (++cell < end);
  }
  return lanes;
}

std::unique_lock<SpinLock> lock_if(bool needed, Shadow::Page& page) {
  return needed ? std::unique_lock(page.lock) : std::unique_lock<SpinLock>();
}

// A shadow, as one host thread uses it.
struct Recorder {
  Shadow& shadow;
  Arena& arena;
  bool locked = false;
  std::uint64_t bytes_taken = 0;  // for cells; rows take next to nothing
};

// Calls visit(write, reads, lane) for each cell that the lanes touch. The one of those that `cells`
// names is never null.
template <class Offset, class Cells, class Visit>
void for_each_cell(Recorder& recorder, const Lanes<Offset>& offsets, LaneMask lanes, unsigned size,
                   Cells Shadow::Page::* cells, const Visit& visit) {
  const unsigned size_bits = std::countr_zero(size);
  while (lanes != 0) {
    Shadow::Page& page = recorder.shadow.page_at(offsets[first_lane(lanes)], recorder.arena);
    const std::unique_lock lock = lock_if(recorder.locked, page);
    if (page.in_rows || size_bits < page.cell_bits) {
      page.split(size_bits, recorder.arena);
      recorder.bytes_taken += page.writes.size_bytes() + page.reads.size_bytes();
    }
    if ((page.*cells).empty()) {
      page.provide(page.*cells, recorder.arena);
      recorder.bytes_taken += (page.*cells).size_bytes();
    }
    lanes = visit_page(page, offsets, lanes, size, visit);
  }
}

bool is_row(const Span& span) {
  return span.pattern == Span::Pattern::consecutive &&
         (span.offsets[0] & ((span.size * warp_size) - 1)) == 0;
}

// Among stamps of whole rows, what holds for lane 0 holds for every lane. Returns false, and
// records nothing, if the lanes must be taken one by one.
bool record_row(const Recorder& recorder, std::uint64_t offset, unsigned size, bool reads,
                const Viewpoint& view) {
  Shadow::Page& page = recorder.shadow.page_at(offset, recorder.arena);
  const std::unique_lock lock = lock_if(recorder.locked, page);
  if (!page.in_rows) return false;
  if (page.untouched()) page.cell_bits = std::countr_zero(size);
  if (size != 1U << page.cell_bits) return false;
  const std::size_t row = (offset - page.offset) >> page.entry_bits();
  const Stamp own = view.first_lane;
  const auto may_conflict = [&](Stamp earlier) {
    return ((earlier | own) & stamp_writes) != 0 && !view.plainly_before(earlier, own);
  };
  if (!page.writes.empty() && may_conflict(page.writes[row])) return false;
  if (!page.reads.empty() && std::ranges::any_of(page.reads[row], may_conflict)) return false;
  if (reads) {
    page.provide(page.reads, recorder.arena);
    remember(page.reads[row], own, view);
  } else {
    page.provide(page.writes, recorder.arena);
    page.writes[row] = own;
  }
  return true;
}

Stamp stamp_of(const Viewpoint& view, unsigned lane) {
  return view.first_lane + (Stamp{lane} << stamp_thread_shift);
}

// Of many lanes that read one place, the outermost two stand for all.
LaneMask telling_lanes(const Span& span) {
  if (span.pattern != Span::Pattern::one_place || span.site->writes) return span.lanes;
  return lane_bit(first_lane(span.lanes)) | std::bit_floor(span.lanes);
}

void check_span(Warp& warp, Recorder& recorder, const Span& span, LaneMask unchanged) {
  const Viewpoint view = viewpoint_of(warp, *span.site);
  if (is_row(span) && record_row(recorder, span.offsets[0], span.size, span.site->reads, view)) {
    return;
  }
  const auto check = [&](Stamp earlier, Stamp own, unsigned lane) {
    if (!view.plainly_before(earlier, own)) [[unlikely]] {
      judge_conflict(warp, span, lane, earlier, own);
    }
  };
  if (!span.site->reads) {
    for_each_cell(recorder, span.offsets, span.lanes, span.size, &Shadow::Page::writes,
                  [&](Stamp* write, const Shadow::Reads* reads, unsigned lane) {
                    Stamp own = stamp_of(view, lane);
                    if (!view.plainly_before(*write, own)) [[unlikely]] {
                      if (has_lane(unchanged, lane)) own |= stamp_repeats;
                      judge_conflict(warp, span, lane, *write, own);
                    }
                    *write = own;
                    if (!reads) return;
                    for (const Stamp read : *reads) check(read, own, lane);
                  });
    return;
  }
  // Atomics are kept with the reads, so that they do not hide the store that set the first value.
  for_each_cell(recorder, span.offsets, telling_lanes(span), span.size, &Shadow::Page::reads,
                [&](const Stamp* write, Shadow::Reads* reads, unsigned lane) {
                  const Stamp own = stamp_of(view, lane);
                  if (write) check(*write, own, lane);
                  for (const Stamp read : *reads) {
                    if (((read | own) & stamp_writes) != 0) check(read, own, lane);
                  }
                  remember(*reads, own, view);
                });
}

}  // namespace

void SharedAccesses::start_block() {
  shadow_.forget_accesses(arena_);
  pass_barrier();
}

void SharedAccesses::pass_barrier() {
  written_ = false;
  listed_ = 0;
}

void SharedAccesses::record_listed_reads() {
  Recorder recorder{shadow_, arena_};
  for (const Read& read : std::span(reads_).first(listed_)) {
    const Viewpoint view = read.viewpoint;
    if (read.is_row && record_row(recorder, read.offsets[0], read.size, true, view)) continue;
    for_each_cell(recorder, read.offsets, read.lanes, read.size, &Shadow::Page::reads,
                  [&](const Stamp*, Shadow::Reads* reads, unsigned lane) {
                    remember(*reads, stamp_of(view, lane), view);
                  });
  }
  listed_ = 0;
}

void SharedAccesses::check(Warp& warp, const Span& span, LaneMask unchanged) {
  written_ |= span.site->writes;
  if (listed_ > 0 && (written_ || listed_ == most_listed_reads)) record_listed_reads();
  if (written_) {
    Recorder recorder{shadow_, arena_};
    check_span(warp, recorder, span, unchanged);
    return;
  }
  if (listed_ == reads_.size()) reads_.emplace_back();
  Read& read = reads_[listed_++];
  read.viewpoint = viewpoint_of(warp, *span.site);
  read.lanes = telling_lanes(span);
  read.size = span.size;
  read.is_row = is_row(span);
  vectorised(
      [from = span.offsets.data(), to = read.offsets.data()] { std::copy_n(from, warp_size, to); });
}

void check_global_races(Warp& warp, const Span& span, LaneMask unchanged) {
  const Plan& plan = warp.grid.plan;
  Recorder recorder{*span.region->shadow, warp.block.arena, plan.parallel};
  if (plan.turns == 1) {
    check_span(warp, recorder, span, unchanged);
    if (recorder.bytes_taken != 0) warp.grid.count_record_bytes(recorder.bytes_taken);
    return;
  }
  Span part = span;
  part.lanes = lanes_where(span.lanes, [&](unsigned lane) {
    return (span.offsets[lane] >> Shadow::page_bits) % plan.turns == plan.turn;
  });
  if (part.lanes != 0) check_span(warp, recorder, part, unchanged);
}

}  // namespace gridrun::ptx
