// How the sums of an unfinished tile pass from one block to another in a shared last round (see
// schedule.hpp). Each thread's registers go to the same thread of the other block, by way of
// global memory and then of that block's ring, which fetches them while the tile before is
// computed.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/matmul/plan.hpp"

namespace gridrun::matmul {

__device__ inline void store_releasing(std::uint64_t* flag, std::uint64_t value) {
  asm volatile("st.release.gpu.global.u64 [%0], %1;" ::"l"(flag), "l"(value) : "memory");
}

__device__ inline std::uint64_t load_acquiring(const std::uint64_t* flag) {
  std::uint64_t value;
  asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(flag) : "memory");
  return value;
}

// What one block hands over. Sums move one by one: wider accesses would tie them to neighbouring
// registers, and put most multiply-adds of the f32 kernels in conflict for a register bank.
template <class Shape>
struct HandoverSlot {
  using Bits =
      std::conditional_t<sizeof(typename Shape::Element) == 8, std::uint64_t, std::uint32_t>;
  using Sums = Bits[Shape::threads];  // one of each thread's
  static constexpr unsigned count = Shape::m * Shape::n / Shape::threads;
  static constexpr unsigned per_stage = sizeof(typename Shape::Stage) / sizeof(Sums);

  std::uint64_t flags[handover_flag_bytes / sizeof(std::uint64_t)];  // one for each warp
  Sums sums[count];
};

struct Handover {
  void* memory;
  // What a raised flag holds. It is new in each launch, so the memory needs no clearing, which
  // would cost a launch of its own.
  std::uint64_t token;

  template <class Shape, class Sums>
  __device__ void give(const Sums& sums) const {
    auto& slot = static_cast<HandoverSlot<Shape>*>(memory)[blockIdx.x];
    static_assert(sizeof sums * Shape::threads == sizeof slot.sums);
    using Sum = std::remove_all_extents_t<Sums>;
#pragma unroll
    for (unsigned i = 0; i < slot.count; ++i) {
      reinterpret_cast<Sum&>(slot.sums[i][threadIdx.x]) = reinterpret_cast<const Sum*>(&sums)[i];
    }
    __syncwarp();
    if (threadIdx.x % 32 == 0) store_releasing(&slot.flags[threadIdx.x / 32], token);
  }

  // For a whole warp. Blocks start in rising order, so `giver`, which is an earlier one, is running
  // or has finished.
  template <class Shape>
  __device__ const HandoverSlot<Shape>& wait_for(unsigned giver) const {
    auto& slot = static_cast<HandoverSlot<Shape>*>(memory)[giver];
    const unsigned lane = threadIdx.x % 32;
    while (__any_sync(~0U, lane < Shape::warps && load_acquiring(&slot.flags[lane]) != token)) {
    }
    // A launch that a graph replays has the same token again.
    if (lane < Shape::warps) slot.flags[lane] = 0;
    __syncwarp();
    return slot;
  }
};

// Reads the stage that holds a slot's sums from number `first` on.
template <class Shape, class Sums>
__device__ void read_handed_sums(Sums& sums, const typename Shape::Stage& stage, unsigned first) {
  using Slot = HandoverSlot<Shape>;
  using Sum = std::remove_all_extents_t<Sums>;
#pragma unroll
  for (unsigned i = 0; i < Slot::per_stage && first + i < Slot::count; ++i) {
    reinterpret_cast<Sum*>(&sums)[first + i] =
        reinterpret_cast<const Sum*>(&stage)[i * Shape::threads + threadIdx.x];
  }
}

}  // namespace gridrun::matmul
