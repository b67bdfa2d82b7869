#pragma once

// What all Hopper kernels share. One block stays on each multiprocessor and works through the
// tiles of c. One of its threads has the copy engine fill a ring of stages, each a slice of k of a
// and b, and eight consumer warps multiply them.

#include "kernels/matmul/hopper/async.cuh"
#include "kernels/matmul/hopper/tile_shape.cuh"
#include "kernels/matmul/tiling.cuh"

namespace gridrun::matmul {

inline constexpr unsigned warpgroup_threads = 128;
inline constexpr unsigned consumer_warps = 8;
inline constexpr unsigned consumer_threads = 32 * consumer_warps;
inline constexpr unsigned pipeline_threads = consumer_threads + warpgroup_threads;

struct PipelineArguments {
  CUtensorMap a;
  CUtensorMap b;
  Product product;
  TileOrder cluster_tiles;
  unsigned steps;  // stages per tile
};

template <class Shape>
struct Ring {
  typename Shape::Stage stages[Shape::stages];
  Barrier filled[Shape::stages];
  Barrier emptied[Shape::stages];
};

// A place in the ring, with the parity of the laps made so far.
template <class Shape>
struct RingCursor {
  unsigned index = 0;
  unsigned lap = 0;

  __device__ void advance() {
    if (++index == Shape::stages) {
      index = 0;
      lap ^= 1;
    }
  }
};

// A consumer warp's view of the ring. It releases stages in the order that it acquired them.
template <class Shape>
class StageReader {
 public:
  __device__ const typename Shape::Stage& acquire() {
    const unsigned index = next_.index;
    ring_.filled[index].wait(next_.lap);
    next_.advance();
    return ring_.stages[index];
  }

  __device__ void release() {
    Barrier& emptied = ring_.emptied[oldest_.index];
    const unsigned lane = threadIdx.x % 32;
    __syncwarp();
    if constexpr (Shape::cluster_blocks == 1) {
      if (lane == 0) emptied.arrive();
    } else {
      if (lane < Shape::cluster_blocks) emptied.arrive_in_block(lane);
    }
    oldest_.advance();
  }

 private:
  Ring<Shape>& ring_ = located_once(dynamic_shared<Ring<Shape>>());
  RingCursor<Shape> next_;
  RingCursor<Shape> oldest_;
};

// Calls `visit(tile)` for each tile of this block. The second tile of a pair may lie outside c.
template <class Shape, class Visit>
__device__ void for_each_tile(const PipelineArguments& arguments, const Visit& visit) {
  const unsigned rank = blockIdx.x % Shape::cluster_blocks;
  for (unsigned index = blockIdx.x / Shape::cluster_blocks; index < arguments.cluster_tiles.count();
       index += gridDim.x / Shape::cluster_blocks) {
    const TilePosition first = arguments.cluster_tiles[index];
    visit(TilePosition{first.row + rank % Shape::blocks_down * Shape::m,
                       first.column + rank % Shape::blocks_across * Shape::n});
  }
}

// What reads a stage last. wgmma has finished by the stage's release; loads may still be queued.
enum class ReadBy : std::uint8_t { wgmma, loads };

template <class Shape, ReadBy By>
__device__ void fill_ring(const PipelineArguments& arguments) {
  static_assert(By == ReadBy::wgmma || Shape::cluster_blocks == 1,
                "the fence does not cover the loads of another block");
  auto& ring = dynamic_shared<Ring<Shape>>();
  constexpr unsigned own_boxes = Shape::n / Shape::box_columns / Shape::blocks_down;
  const unsigned first_box = blockIdx.x % Shape::blocks_down * own_boxes;
  const unsigned first_row = blockIdx.x % Shape::blocks_across * (Shape::m / Shape::blocks_across);
  RingCursor<Shape> cursor;
  for_each_tile<Shape>(arguments, [&](TilePosition tile) {
#pragma unroll 1
    for (unsigned step = 0; step < arguments.steps; ++step, cursor.advance()) {
      auto& stage = ring.stages[cursor.index];
      Barrier& filled = ring.filled[cursor.index];
      Barrier& emptied = ring.emptied[cursor.index];
      if constexpr (By == ReadBy::wgmma) {
        emptied.wait(cursor.lap ^ 1);
      } else {
        // These stages last microseconds, and spinning would take issue slots from the consumers.
        while (!emptied.has_ended(cursor.lap ^ 1)) __nanosleep(400);
        fence_copy_engine();
      }
      filled.arrive_expecting(sizeof stage);
      load_box<Shape::blocks_across>(stage.a[first_row], arguments.a, tile.row + first_row,
                                     step * Shape::k, filled);
#pragma unroll
      for (unsigned i = 0; i < own_boxes; ++i) {
        const unsigned box = first_box + i;
        load_box<Shape::blocks_down>(stage.b[box], arguments.b, step * Shape::k,
                                     tile.column + box * Shape::box_columns, filled);
      }
    }
  });
}

// The body of a kernel: the consumer warps call `consume(reader)`.
template <class Shape, ReadBy By, class Consume>
__device__ void run_pipeline(const PipelineArguments& arguments, const Consume& consume) {
  auto& ring = dynamic_shared<Ring<Shape>>();
  constexpr bool paired = Shape::cluster_blocks > 1;
  if (threadIdx.x < Shape::stages) {
    ring.filled[threadIdx.x].initialise(1);
    ring.emptied[threadIdx.x].initialise(consumer_warps * Shape::cluster_blocks);
    publish_barriers();
  }
  paired ? synchronise_cluster() : __syncthreads();
  // A block must outlive its partner's last arrival at its barriers, hence the closing waits.
  if (threadIdx.x >= consumer_threads) {
    shrink_registers<40>();
    if (threadIdx.x == consumer_threads) fill_ring<Shape, By>(arguments);
    __syncwarp();
    if (paired) synchronise_cluster();
  } else {
    grow_registers<232>();
    StageReader<Shape> reader;
    consume(reader);
    if (paired) synchronise_cluster();
  }
}

// The body of a kernel whose threads load their operands into registers, and do so ahead of time
// even from one stage to the next.
template <class Shape, class ThreadTile>
__device__ void run_register_pipeline(const PipelineArguments& arguments) {
  run_pipeline<Shape, ReadBy::loads>(arguments, [&](StageReader<Shape>& reader) {
    for_each_tile<Shape>(arguments, [&](TilePosition tile) {
      ThreadTile thread_tile;
      const typename Shape::Stage* stage = &reader.acquire();
      thread_tile.begin(*stage);
#pragma unroll 1
      for (unsigned step = 0; step < arguments.steps; ++step) {
        const auto acquire_next = [&] {
          return step + 1 < arguments.steps ? &reader.acquire() : stage;
        };
        stage = thread_tile.multiply(*stage, acquire_next);
        reader.release();
      }
      thread_tile.store(arguments.product, tile);
    });
  });
}

}  // namespace gridrun::matmul
