// What all Hopper kernels share. One block stays on each multiprocessor and works through its part
// of a Schedule. One of its threads has the copy engine fill a ring of stages, each a step of k of
// a and b, and the consumer warps multiply them.
#pragma once

#include "kernels/launch.cuh"
#include "kernels/matmul/hopper/async.cuh"
#include "kernels/matmul/hopper/handover.cuh"
#include "kernels/matmul/schedule.hpp"
#include "kernels/matmul/tile_shape.cuh"
#include "kernels/matmul/tiling.cuh"

namespace gridrun::matmul {

inline constexpr unsigned warpgroup_threads = 128;

// Several warpgroups of consumers need the registers of one more, which only a whole one can give
// up.
template <class Shape>
inline constexpr bool moves_registers = Shape::threads > warpgroup_threads;

template <class Shape>
inline constexpr unsigned producer_registers = Shape::threads == 2 * warpgroup_threads ? 40 : 32;

template <class Shape>
inline constexpr unsigned consumer_registers = Shape::threads == 2 * warpgroup_threads ? 232 : 160;

template <class Shape>
inline constexpr unsigned pipeline_threads =
    Shape::threads + (moves_registers<Shape> ? warpgroup_threads : 32);

// The blocks of a cluster lie on 1, 2 or 4 tiles down and across, and are numbered downwards first.
struct Cluster {
  unsigned down;
  unsigned across;
  unsigned blocks;  // at most 4, so that half of any of these is its logarithm

  [[nodiscard]] __device__ unsigned index() const { return blockIdx.x >> blocks / 2; }
  [[nodiscard]] __device__ unsigned own_row() const { return blockIdx.x & (down - 1); }
  [[nodiscard]] __device__ unsigned own_column() const {
    return blockIdx.x >> down / 2 & (across - 1);
  }
};

struct PipelineArguments {
  CUtensorMap a;
  CUtensorMap b;
  CUtensorMap c;  // only for a kernel that stores boxes
  Product product;
  Schedule schedule;
  Cluster cluster;
  unsigned stage_bytes;  // that are loaded
  Handover handover;
};

template <class Shape>
inline constexpr unsigned ring_stages = 192 * 1024 / sizeof(typename Shape::Stage);

template <class Shape>
struct Ring {
  typename Shape::Stage stages[ring_stages<Shape>];
  Barrier filled[ring_stages<Shape>];
  Barrier emptied[ring_stages<Shape>];
};

// A place in the ring, with the parity of the laps made so far.
template <class Shape>
struct RingCursor {
  unsigned index = 0;
  unsigned lap = 0;

  __device__ void advance() {
    if (++index == ring_stages<Shape>) {
      index = 0;
      lap ^= 1;
    }
  }
};

// What reads a stage. wgmma has finished by the stage's release, and so have loads that feed it.
// Other loads may still be queued, and need fence_copy_engine(). That does not cover another
// block's, so such a kernel has no clusters.
enum class ReadBy : std::uint8_t { wgmma, loads_for_wgmma, loads };

// One lane can release a stage for its warp. But racecheck does not follow that order to the copy
// of handed-over sums, the one copy that it sees. So where those may follow loads, every lane
// arrives.
template <ReadBy By>
__device__ unsigned releasing_lanes(const PipelineArguments& arguments) {
  return By != ReadBy::wgmma && arguments.schedule.shares_last_round() ? 32 : 1;
}

// A consumer warp's view of the ring. It releases stages in the order that it acquired them.
template <class Shape, ReadBy By>
class StageReader {
 public:
  __device__ explicit StageReader(const PipelineArguments& arguments)
      : cluster_(arguments.cluster), arrives_(threadIdx.x % 32 < releasing_lanes<By>(arguments)) {}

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
    if (arrives_) emptied.arrive();
    if (By != ReadBy::loads && lane > 0 && lane < cluster_.blocks) {
      emptied.arrive_in_block((blockIdx.x ^ lane) & (cluster_.blocks - 1));
    }
    oldest_.advance();
  }

 private:
  const Cluster& cluster_;
  bool arrives_;
  Ring<Shape>& ring_ = located_once(dynamic_shared<Ring<Shape>>());
  RingCursor<Shape> next_;
  RingCursor<Shape> oldest_;
};

// Calls `visit(work)` for all that this block has to do. In a cluster, a tile may lie outside c.
template <class Shape, class Visit>
__device__ void for_each_work(const PipelineArguments& arguments, const Visit& visit) {
  const Cluster& cluster = arguments.cluster;
  arguments.schedule.for_each_work<Shape::k>(cluster.index(), [&](Work work) {
    work.tile = work.tile.moved(cluster.own_row() * Shape::m, cluster.own_column() * Shape::n);
    visit(work);
  });
}

// Takes the sums for a Work that resumes from the ring, where they come before its steps.
template <class Shape, class Reader, class Sums>
__device__ void resume_sums(Reader& reader, Sums& sums) {
#pragma unroll
  for (unsigned first = 0; first < HandoverSlot<Shape>::count;
       first += HandoverSlot<Shape>::per_stage) {
    read_handed_sums<Shape>(sums, reader.acquire(), first);
    fence_copy_engine();
    reader.release();
  }
}

// A block's part in filling a stage. Blocks side by side have the same a, and blocks one above the
// other the same b. Each loads its share of the rows for all of them.
template <class Shape>
class StageLoader {
 public:
  __device__ explicit StageLoader(const Cluster& cluster)
      : a_receivers_((cluster.down == 1 ? (1 << cluster.across) - 1 : 0b101) << cluster.own_row()),
        b_receivers_(((1 << cluster.down) - 1) << cluster.down * cluster.own_column()),
        first_row_(cluster.own_column() * (Shape::m >> cluster.across / 2)),
        first_k_(cluster.own_row() * (Shape::k >> cluster.down / 2)) {}

  __device__ void load(const PipelineArguments& arguments, typename Shape::Stage& stage,
                       unsigned row, unsigned column, unsigned k, Barrier& filled) const {
    filled.arrive_expecting(arguments.stage_bytes);
    load_boxes<Shape::boxes>(arguments.b, stage.b[0][first_k_], sizeof stage.b[0], k + first_k_,
                             column, filled, arguments.cluster.down > 1, b_receivers_);
    load_boxes<Shape::depth>(arguments.a, stage.a[first_row_], sizeof stage.a / Shape::depth,
                             row + first_row_, k, filled, arguments.cluster.across > 1,
                             a_receivers_);
  }

 private:
  // Swizzled boxes that lie side by side in their array.
  template <unsigned Count>
  __device__ static void load_boxes(const CUtensorMap& map, void* first, unsigned box_bytes,
                                    unsigned row, unsigned column, Barrier& filled, bool shared,
                                    unsigned receivers) {
    const auto target = [&](unsigned i) { return static_cast<std::byte*>(first) + i * box_bytes; };
    if (shared) {
#pragma unroll
      for (unsigned i = 0; i < Count; ++i) {
        broadcast_box(target(i), map, row, column + i * Shape::box_k, filled, receivers);
      }
    } else {
#pragma unroll
      for (unsigned i = 0; i < Count; ++i) {
        load_box(target(i), map, row, column + i * Shape::box_k, filled);
      }
    }
  }

  unsigned a_receivers_;
  unsigned b_receivers_;
  unsigned first_row_;
  unsigned first_k_;
};

// The producer warp's view of the ring. The whole warp runs this code, though one lane issues the
// copies. That keeps their operands in uniform registers, and moving them there would take as long
// as a small tile's step.
template <class Shape, ReadBy By>
class StageWriter {
 public:
  // Has one lane call `load(stage, filled)` for the next stage, once that is free.
  template <class Load>
  __device__ void fill(const Load& load) {
    if (wrapped_) wait_until_emptied();
    if (elect_lane()) load(ring().stages[cursor_.index], ring().filled[cursor_.index]);
    cursor_.advance();
    wrapped_ |= cursor_.index == 0;
  }

  __device__ void wait_for_all_readers() {
#pragma unroll 1
    for (unsigned i = 0; i < ring_stages<Shape>; ++i, cursor_.advance()) {
      ring().emptied[cursor_.index].wait(cursor_.lap ^ 1);
    }
  }

 private:
  __device__ static Ring<Shape>& ring() { return dynamic_shared<Ring<Shape>>(); }

  __device__ void wait_until_emptied() const {
    Barrier& emptied = ring().emptied[cursor_.index];
    if constexpr (By != ReadBy::loads) {
      emptied.wait(cursor_.lap ^ 1);
    } else {
      // These stages last long, and spinning would take issue slots from the consumers.
      while (!emptied.has_ended(cursor_.lap ^ 1)) __nanosleep(Shape::m * Shape::n / 64);
      fence_copy_engine();
    }
  }

  RingCursor<Shape> cursor_;
  bool wrapped_ = false;
};

template <class Shape, class Writer>
__device__ void load_handed_sums(const PipelineArguments& arguments, Writer& writer) {
  const auto& slot = arguments.handover.wait_for<Shape>(blockIdx.x - arguments.cluster.blocks);
#pragma unroll 1
  for (unsigned first = 0; first < slot.count; first += slot.per_stage) {
    writer.fill([&](auto& stage, Barrier& filled) {
      const unsigned bytes = min(slot.per_stage, slot.count - first) * sizeof slot.sums[0];
      filled.arrive_expecting(bytes);
      load_bytes(&stage, slot.sums[first], bytes, filled);
    });
  }
}

// Every warp calls this once, before it touches a barrier or global memory.
__device__ inline void wait_for_start(const Cluster& cluster) {
  cluster.blocks > 1 ? synchronise_cluster() : synchronise_block();
  wait_for_previous_kernel();
  admit_next_kernel();
}

template <class Shape, ReadBy By>
__device__ void fill_ring(const PipelineArguments& arguments) {
  const StageLoader<Shape> loader(arguments.cluster);
  StageWriter<Shape, By> writer;
  bool started = false;
  for_each_work<Shape>(arguments, [&](const Work& work) {
    // Only now, so that the first tile is worked out while other warps set up the barriers.
    if (!started) wait_for_start(arguments.cluster);
    started = true;
    if (work.resumes) load_handed_sums<Shape>(arguments, writer);
#pragma unroll 1
    for (unsigned step = 0; step < work.steps; ++step) {
      writer.fill([&](auto& stage, Barrier& filled) {
        loader.load(arguments, stage, work.tile.row, work.tile.column,
                    (work.first_step + step) * Shape::k, filled);
      });
    }
  });
  if (!started) wait_for_start(arguments.cluster);
  // A block must outlive its partners' last arrivals at its barriers.
  if (arguments.cluster.blocks > 1) writer.wait_for_all_readers();
}

// A warp sets up barriers one at a time, whatever its lanes ask for, so all consumers take a few.
template <class Shape>
__device__ void initialise_ring(unsigned arrivals_per_warp, unsigned warp) {
  auto& ring = dynamic_shared<Ring<Shape>>();
  if (!elect_lane()) return;
#pragma unroll
  for (unsigned first = 0; first < ring_stages<Shape>; first += Shape::warps) {
    if (first + warp >= ring_stages<Shape>) break;
    ring.filled[first + warp].initialise(1);
    ring.emptied[first + warp].initialise(Shape::warps * arrivals_per_warp);
  }
  publish_barriers();
}

// The shuffle shows the compiler that the whole warp has the same value.
__device__ inline unsigned own_warp() { return __shfl_sync(~0U, threadIdx.x / 32, 0); }

// The body of a kernel: the consumer warps call `consume(reader)`.
template <class Shape, ReadBy By, class Consume>
__device__ void run_pipeline(const PipelineArguments& arguments, const Consume& consume) {
  const unsigned warp = own_warp();
  if (warp >= Shape::warps) {
    if (warp == Shape::warps && elect_lane()) {
      prefetch_map(arguments.b);
      prefetch_map(arguments.a);
    }
    if constexpr (moves_registers<Shape>) shrink_registers<producer_registers<Shape>>();
    warp == Shape::warps ? fill_ring<Shape, By>(arguments) : wait_for_start(arguments.cluster);
  } else {
    initialise_ring<Shape>(releasing_lanes<By>(arguments) + arguments.cluster.blocks - 1, warp);
    __syncwarp();
    wait_for_start(arguments.cluster);
    if constexpr (moves_registers<Shape>) grow_registers<consumer_registers<Shape>>();
    StageReader<Shape, By> reader(arguments);
    consume(reader);
  }
}

// A kernel whose threads load their operands into registers, and do so ahead of time
// even from one stage to the next.
template <class ThreadTile>
__global__ void __launch_bounds__(pipeline_threads<typename ThreadTile::Shape>, 1)
    multiply_from_registers(const __grid_constant__ PipelineArguments arguments) {
  using Shape = typename ThreadTile::Shape;
  run_pipeline<Shape, ReadBy::loads>(arguments, [&](auto& reader) {
    for_each_work<Shape>(arguments, [&](const Work& work) {
      ThreadTile thread_tile;
      if (work.resumes) resume_sums<Shape>(reader, thread_tile.sums);
      const typename Shape::Stage* stage = &reader.acquire();
      thread_tile.begin(*stage);
#pragma unroll 1
      for (unsigned left = work.steps; left > 0; --left) {
        stage = thread_tile.multiply(*stage, [&] { return left > 1 ? &reader.acquire() : stage; });
        reader.release();
      }
      if (work.hands_over) {
        arguments.handover.give<Shape>(thread_tile.sums);
      } else {
        thread_tile.template store<ThreadTile::gains_from_row_writer>(arguments.product, work.tile);
      }
    });
  });
}

}  // namespace gridrun::matmul
