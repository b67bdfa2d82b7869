// Runs the stages of the CPU matrix product on all cores.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "base/parallel.hpp"
#include "numeric/product_blocking.hpp"
#include "numeric/product_packing.hpp"
#include "numeric/product_tile.hpp"

namespace gridrun::blocked_product {

struct FreePanels {
  void operator()(void* memory) const { std::free(memory); }
};
using PanelMemory = std::unique_ptr<void, FreePanels>;

inline PanelMemory allocate_panels(std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t alignment = bytes >= huge_page ? huge_page : cache_line;
  bytes = (bytes + alignment - 1) / alignment * alignment;
  PanelMemory memory(std::aligned_alloc(alignment, bytes));
  if (!memory) throw std::bad_alloc();
  // Only a hint. Contiguous pages spread the panels evenly over L2, and spare TLB misses.
  if (alignment == huge_page) madvise(memory.get(), bytes, MADV_HUGEPAGE);
  return memory;
}

// What depends on the instruction set.
template <class T>
struct TileRoutines {
  std::size_t rows;
  std::size_t columns;
  void (*multiply)(const TileWork<T>&);
  void (*pack_a)(const Matrix<T>&, Range rows, Range depth, T* panel);
  void (*pack_b)(const Matrix<T>&, Range depth, Range columns, T* panels, std::size_t panel_size);
};

template <class T, class Isa>
constexpr TileRoutines<T> routines_for = {Isa::rows, Tile<T, Isa>::columns, Tile<T, Isa>::multiply,
                                          pack_a_panel<T, Isa::rows>,
                                          pack_b_panels<T, Tile<T, Isa>::columns>};

template <class T>
class StagedProduct {
 public:
  // No size of `whole` is zero.
  StagedProduct(const TileRoutines<T>& tile, Matrix<T> a, Matrix<T> b, T* c, const Box& whole)
      : tile_(tile), a_(a), b_(b), c_(c), blocking_(whole, tile.rows, tile.columns, sizeof(T)) {
    constexpr std::size_t line = cache_line / sizeof(T);
    const std::size_t b_size = blocking_.stage_columns * blocking_.stage_depth;
    const std::size_t size =
        (b_size + (blocking_.stage_rows * blocking_.stage_depth) + line - 1) / line * line;
    const std::size_t copies = blocking_.stage_count() > 1 ? 2 : 1;
    // Prefetching runs past the last panel.
    const std::size_t overrun = prefetch_bytes + (blocking_.slice_depth * cache_line);
    memory_ = allocate_panels((copies * size * sizeof(T)) + overrun);
    for (std::size_t copy = 0; copy < copies; ++copy) {
      stages_[copy].b = static_cast<T*>(memory_.get()) + (copy * size);
      stages_[copy].a = stages_[copy].b + b_size;
    }
  }

  // Each round multiplies one stage and then packs the next, so that the short packing tasks keep
  // the threads busy that would wait for the last long one.
  void run() {
    for (std::uint64_t round = 0; round <= blocking_.stage_count(); ++round) {
      Stage& next = stages_[round % 2];
      const Stage& ready = stages_[(round + 1) % 2];
      next.box = round < blocking_.stage_count() ? blocking_.stage(round) : Box{};
      const std::uint64_t products = ready.box.rows.parts(blocking_.task_rows) *
                                     ready.box.columns.parts(blocking_.task_columns);
      const std::uint64_t a_packs =
          next.box.rows.parts(blocking_.pack_rows) * next.box.depth.parts(blocking_.pack_a_depth);
      const std::uint64_t b_packs = next.box.columns.parts(blocking_.pack_columns) *
                                    next.box.depth.parts(blocking_.pack_b_depth);
      const auto task = [&](std::uint64_t index, unsigned /*thread*/) {
        if (index < products) return multiply(ready, index);
        if (index < products + a_packs) return pack_a(next, index - products);
        pack_b(next, index - products - a_packs);
      };
      const std::uint64_t count = products + a_packs + b_packs;
      if (blocking_.threaded) {
        parallel_for(count, task);
      } else {
        for (std::uint64_t index = 0; index < count; ++index) task(index, 0);
      }
    }
  }

 private:
  struct Stage {
    Box box;
    T* a = nullptr;
    T* b = nullptr;
  };

  // Where the panel that starts at `row` or `column` holds depth `k`.
  [[nodiscard]] T* a_panel(const Stage& stage, std::uint64_t row, std::uint64_t k) const {
    return stage.a + ((row - stage.box.rows.first) * stage.box.depth.size) +
           ((k - stage.box.depth.first) * tile_.rows);
  }
  [[nodiscard]] T* b_panel(const Stage& stage, std::uint64_t column, std::uint64_t k) const {
    return stage.b + ((column - stage.box.columns.first) * stage.box.depth.size) +
           ((k - stage.box.depth.first) * tile_.columns);
  }

  void pack_a(const Stage& stage, std::uint64_t task) const {
    const std::uint64_t deep = stage.box.depth.parts(blocking_.pack_a_depth);
    const Range rows = stage.box.rows.part(task / deep, blocking_.pack_rows);
    const Range depth = stage.box.depth.part(task % deep, blocking_.pack_a_depth);
    for (std::uint64_t index = 0; index < rows.parts(tile_.rows); ++index) {
      const Range panel = rows.part(index, tile_.rows);
      tile_.pack_a(a_, panel, depth, a_panel(stage, panel.first, depth.first));
    }
  }

  void pack_b(const Stage& stage, std::uint64_t task) const {
    const std::uint64_t across = stage.box.columns.parts(blocking_.pack_columns);
    const Range columns = stage.box.columns.part(task % across, blocking_.pack_columns);
    const Range depth = stage.box.depth.part(task / across, blocking_.pack_b_depth);
    tile_.pack_b(b_, depth, columns, b_panel(stage, columns.first, depth.first),
                 stage.box.depth.size * tile_.columns);
  }

  void multiply(const Stage& stage, std::uint64_t task) const {
    // Neighbouring tasks go down c, so that they do not fault on the same new pages.
    const std::uint64_t down = stage.box.rows.parts(blocking_.task_rows);
    const Range rows = stage.box.rows.part(task % down, blocking_.task_rows);
    const Range columns = stage.box.columns.part(task / down, blocking_.task_columns);
    for (std::uint64_t slice = 0; slice < stage.box.depth.parts(blocking_.slice_depth); ++slice) {
      multiply_slice(stage, {rows, columns, stage.box.depth.part(slice, blocking_.slice_depth)});
    }
  }

  void multiply_slice(const Stage& stage, const Box& slice) const {
    const auto [first_k, depth] = slice.depth;
    const std::uint64_t down = slice.rows.parts(tile_.rows);
    const std::uint64_t across = slice.columns.parts(tile_.columns);
    TileWork<T> work{.depth = depth,
                     .c_stride = b_.columns,
                     .starts_chain = first_k == 0,
                     .ends_chain = first_k + depth == a_.columns};
    for (std::uint64_t i = 0; i < down; ++i) {
      const Range rows = slice.rows.part(i, tile_.rows);
      const Range next_rows = slice.rows.part(std::min(i + 1, down - 1), tile_.rows);
      const T* next_a = a_panel(stage, next_rows.first, first_k);
      work.a = a_panel(stage, rows.first, first_k);
      for (std::uint64_t j = 0; j < across; ++j) {
        const Range columns = slice.columns.part(j, tile_.columns);
        const bool last = j + 1 == across;
        prefetch_c(last ? next_rows : rows, slice.columns.part(last ? 0 : j + 1, tile_.columns));
        // The tiles of one row take turns to fetch the next panel of a.
        work.upcoming = next_a + (depth * std::min(j * cache_line / 4 / sizeof(T), tile_.rows));
        work.b = b_panel(stage, columns.first, first_k);
        work.c = c_ + (rows.first * b_.columns) + columns.first;
        if (rows.size == tile_.rows && columns.size == tile_.columns) {
          tile_.multiply(work);
        } else {
          multiply_edge(work, rows.size, columns.size);
        }
      }
    }
  }

  // Inlined by force: GCC deletes a call to a function that only prefetches.
  [[gnu::always_inline]] void prefetch_c(Range rows, Range columns) const {
    for (std::uint64_t row = rows.first; row < rows.first + rows.size; ++row) {
      const T* start = c_ + (row * b_.columns) + columns.first;
      __builtin_prefetch(start, 0, 2);
      __builtin_prefetch(start + (columns.size / 2), 0, 2);
      __builtin_prefetch(start + columns.size - 1, 0, 2);
    }
  }

  // A tile that hangs over the edge of c works on a copy.
  void multiply_edge(const TileWork<T>& work, std::size_t rows, std::size_t columns) const {
    alignas(cache_line) std::array<T, largest_tile_bytes / sizeof(T)> copy;
    TileWork<T> padded = work;
    padded.c = copy.data();
    padded.c_stride = tile_.columns;
    if (!work.starts_chain) {
      copy.fill(0);
      for (std::size_t row = 0; row < rows; ++row) {
        std::copy_n(work.c + (row * work.c_stride), columns, &copy[row * tile_.columns]);
      }
    }
    tile_.multiply(padded);
    for (std::size_t row = 0; row < rows; ++row) {
      std::copy_n(&copy[row * tile_.columns], columns, work.c + (row * work.c_stride));
    }
  }

  TileRoutines<T> tile_;
  Matrix<T> a_;
  Matrix<T> b_;
  T* c_;
  Blocking blocking_;
  PanelMemory memory_;
  std::array<Stage, 2> stages_;
};

}  // namespace gridrun::blocked_product
