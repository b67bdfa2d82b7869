#pragma once

// PTX for Hopper's barriers, copy engine (TMA) and register hand-over.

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

__device__ inline void synchronise_cluster() {
  asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

// Starts loading the box at (row, column) into `target`, and counts its bytes on `barrier`. Both
// are reached in each of the cluster's first `Blocks` blocks.
template <unsigned Blocks>
__device__ void load_box(void* target, const CUtensorMap& map, unsigned row, unsigned column,
                         Barrier& barrier) {
  if constexpr (Blocks == 1) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(target)),
        "l"(&map), "r"(column), "r"(row), "r"(barrier.address())
        : "memory");
  } else {
    constexpr std::uint16_t receivers = (1U << Blocks) - 1;
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(target)),
        "l"(&map), "r"(column), "r"(row), "r"(barrier.address()), "h"(receivers)
        : "memory");
  }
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
