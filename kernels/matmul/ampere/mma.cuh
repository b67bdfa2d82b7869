// PTX for asynchronous copies and warp-wide matrix products, from sm_80 on.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/matmul/shared_memory.cuh"
#include "numeric/half.hpp"

namespace gridrun::matmul {

// Starts copying `bytes`, at most 16, and fills the rest of the 16 at `target` with zeros.
__device__ inline void start_copy(void* target, const void* source, unsigned bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(target)),
               "l"(source), "r"(bytes)
               : "memory");
}

__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <unsigned GroupsLeft>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(GroupsLeft) : "memory");
}

// Loads four matrices of 8 rows by 16 bytes. Lane l names row l % 8 of matrix l / 8.
__device__ inline void load_matrices(std::uint32_t (&matrices)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(matrices[0]), "=r"(matrices[1]), "=r"(matrices[2]), "=r"(matrices[3])
               : "r"(shared_address(row))
               : "memory");
}

// The same for 16-bit elements, with each matrix transposed.
__device__ inline void load_transposed(std::uint32_t (&matrices)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(matrices[0]), "=r"(matrices[1]), "=r"(matrices[2]), "=r"(matrices[3])
               : "r"(shared_address(row))
               : "memory");
}

#define GRIDRUN_MMA(shape, type)                                             \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type                \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// sums [16, 8] += a x b, over 32 bytes of k. A float is truncated to tf32.
template <class T>
__device__ void multiply_fragments(float (&sums)[4], const std::uint32_t (&a)[4],
                                   const std::uint32_t (&b)[2]) {
  if constexpr (std::is_same_v<T, F16>) {
    GRIDRUN_MMA("m16n8k16", "f16");
  } else if constexpr (std::is_same_v<T, Bf16>) {
    GRIDRUN_MMA("m16n8k16", "bf16");
  } else {
    GRIDRUN_MMA("m16n8k8", "tf32");
  }
}

#undef GRIDRUN_MMA

}  // namespace gridrun::matmul
