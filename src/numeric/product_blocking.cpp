#include "numeric/product_blocking.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/shape.hpp"

namespace gridrun::blocked_product {
namespace {

// Of each packed operand. Two stages are alive at once, so the product takes four times this.
constexpr std::uint64_t stage_bytes = 12 << 20;
// Of a row of a in one slice. Long, since c is loaded and stored for every slice.
constexpr std::uint64_t slice_bytes = 3 << 10;
// A task's slice of b is this many tiles wide: 384 KiB with AVX-512, so that two hyperthreads fit
// in one L2.
constexpr std::uint64_t task_tiles_across = 4;
constexpr std::uint64_t task_tiles_down = 64;
constexpr std::uint64_t tasks_per_thread = 4;
constexpr std::uint64_t pack_task_elements = 1 << 16;
// Fewer multiply-adds take less time than waking the threads.
constexpr std::uint64_t least_threaded_work = 1 << 21;

std::uint64_t in_whole_units(std::uint64_t size, std::uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

// A step of about `limit` at most, in whole units, that cuts `range` into nearly equal parts.
std::uint64_t even_step(Range range, std::uint64_t limit, std::uint64_t unit) {
  const std::uint64_t parts = range.parts(in_whole_units(std::max(limit, unit), unit));
  return in_whole_units(range.parts(parts), unit);
}

}  // namespace

Blocking::Blocking(const Box& product, std::size_t tile_rows, std::size_t tile_columns,
                   std::size_t element_size)
    : whole(product),
      threaded(saturating_multiply(in_whole_units(whole.rows.size, tile_rows) *
                                       in_whole_units(whole.columns.size, tile_columns),
                                   whole.depth.size + 16) >= least_threaded_work),
      slice_depth(even_step(whole.depth, slice_bytes / element_size, 1)) {
  const std::uint64_t stage_elements = stage_bytes / element_size;
  stage_rows = even_step(whole.rows, stage_elements / slice_depth, tile_rows);
  stage_columns = even_step(whole.columns, stage_elements / slice_depth, tile_columns);
  const std::uint64_t slices = stage_elements / (std::max(stage_rows, stage_columns) * slice_depth);
  stage_depth = even_step(whole.depth, slices * slice_depth, slice_depth);

  const Range rows{0, stage_rows};
  const Range columns{0, stage_columns};
  const std::uint64_t shallowness = slice_bytes / (slice_depth * element_size);
  task_rows = even_step(rows, task_tiles_down * tile_rows, tile_rows);
  task_columns = even_step(columns, shallowness * task_tiles_across * tile_columns, tile_columns);
  const std::uint64_t wanted_tasks = threaded ? tasks_per_thread * thread_count() : 1;
  while (rows.parts(task_rows) * columns.parts(task_columns) < wanted_tasks) {
    if (task_rows > tile_rows && (task_rows >= task_columns || task_columns == tile_columns)) {
      task_rows = in_whole_units(task_rows / 2, tile_rows);
    } else if (task_columns > tile_columns) {
      task_columns = in_whole_units(task_columns / 2, tile_columns);
    } else {
      break;
    }
  }

  pack_a_depth = std::min(stage_depth, pack_task_elements / tile_rows);
  pack_rows = even_step(rows, pack_task_elements / pack_a_depth, tile_rows);
  pack_columns = even_step(columns, std::max<std::uint64_t>(1024, pack_task_elements / stage_depth),
                           tile_columns);
  pack_b_depth = std::max<std::uint64_t>(1, pack_task_elements / pack_columns);
}

std::uint64_t Blocking::stage_count() const {
  return whole.rows.parts(stage_rows) * whole.columns.parts(stage_columns) *
         whole.depth.parts(stage_depth);
}

Box Blocking::stage(std::uint64_t index) const {
  const std::uint64_t deep = whole.depth.parts(stage_depth);
  const std::uint64_t across = whole.columns.parts(stage_columns);
  return {whole.rows.part(index / deep / across, stage_rows),
          whole.columns.part(index / deep % across, stage_columns),
          whole.depth.part(index % deep, stage_depth)};
}

}  // namespace gridrun::blocked_product
