// PTX for Hopper's barriers, copy engine (TMA) and register hand-over.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "kernels/matmul/shared_memory.cuh"

namespace gridrun::matmul {

// A barrier in shared memory. A phase ends once its arrivals, and the bytes that they announced,
// are all in.
class Barrier {
 public:
  __device__ void initialise(unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals)
                 : "memory");
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
  }

  __device__ void arrive_expecting(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                 "r"(bytes)
                 : "memory");
  }

  // Arrives at this barrier's twin in block `rank` of the cluster.
  __device__ void arrive_in_block(unsigned rank) {
    asm volatile(
        "{ .reg .b32 twin;\n"
        "mapa.shared::cluster.u32 twin, %0, %1;\n"
        "mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(address()),
        "r"(rank)
        : "memory");
  }

  // Whether the latest phase of this parity has ended. A new barrier has just ended an odd one.
  __device__ bool has_ended(unsigned parity) {
    unsigned ended = 0;
    asm volatile(
        "{ .reg .pred ended;\n"
        "mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2;\n"
        "selp.u32 %0, 1, 0, ended; }"
        : "=r"(ended)
        : "r"(address()), "r"(parity)
        : "memory");
    return ended != 0;
  }

  __device__ void wait(unsigned parity) {
    while (!has_ended(parity)) {
    }
  }

  [[nodiscard]] __device__ std::uint32_t address() const { return shared_address(&state_); }

 private:
  std::uint64_t state_;
};

// Makes new barriers visible to the copy engine and to the rest of the cluster.
__device__ inline void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

// Orders ordinary accesses to shared memory before later ones by the copy engine. A barrier alone
// does not: an arrival can overtake loads that are queued behind slow stores.
__device__ inline void fence_copy_engine() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// This orders nothing but what publish_barriers() has. The usual form, which orders all memory,
// would add half a microsecond to a launch.
__device__ inline void synchronise_cluster() {
  asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory");
}

// Like __syncthreads(), but the warps may call it from different places.
__device__ inline void synchronise_block() { asm volatile("barrier.sync 0;" ::: "memory"); }

// True in one lane of the warp. Unlike a test of the lane's number, this tells the compiler that
// only one goes on, so it issues that lane's copies without a loop over the lanes.
__device__ inline bool elect_lane() {
  unsigned elected = 0;
  asm volatile("{ .reg .pred elected;\nelect.sync _|elected, ~0;\nselp.u32 %0, 1, 0, elected; }"
               : "=r"(elected));
  return elected != 0;
}

// A barrier for the four warps of warpgroup `group`.
__device__ inline void synchronise_warpgroup(unsigned group) {
  asm volatile("bar.sync %0, 128;" ::"r"(group + 1) : "memory");
}

// The copy engine reads a map from global memory on first use, which takes as long as a load.
__device__ inline void prefetch_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Starts loading the box at (row, column) into `target`, and counts its bytes on `barrier`.
__device__ inline void load_box(void* target, const CUtensorMap& map, unsigned row, unsigned column,
                                Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(target)),
      "l"(&map), "r"(column), "r"(row), "r"(barrier.address())
      : "memory");
}

// The same in each block of the cluster whose bit is set in `receivers`.
__device__ inline void broadcast_box(void* target, const CUtensorMap& map, unsigned row,
                                     unsigned column, Barrier& barrier, std::uint16_t receivers) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(target)),
      "l"(&map), "r"(column), "r"(row), "r"(barrier.address()), "h"(receivers)
      : "memory");
}

// Starts loading `bytes` that lie in one piece, after ordinary stores that this thread has seen.
__device__ inline void load_bytes(void* target, const void* source, unsigned bytes,
                                  Barrier& barrier) {
  asm volatile(
      "fence.proxy.async.global;\n"
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(target)),
      "l"(source), "r"(bytes), "r"(barrier.address())
      : "memory");
}

// Starts storing `source` as the box at (row, column).
__device__ inline void store_box(const void* source, const CUtensorMap& map, unsigned row,
                                 unsigned column) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];\n"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(column), "r"(row), "r"(shared_address(source))
      : "memory");
}

// Waits until this thread's stores have read their sources.
__device__ inline void wait_for_box_stores() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// A whole warpgroup gives up registers, or takes those that another gave up.
template <unsigned PerThread>
__device__ void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PerThread));
}

template <unsigned PerThread>
__device__ void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(PerThread));
}

}  // namespace gridrun::matmul
