// PTX for wgmma, the asynchronous matrix product of a warpgroup (four warps). Of its sums [64, N],
// warp w holds rows 16 w to 16 w + 15. A lane's sums 4 j to 4 j + 3 are columns
// 8 j + 2 (lane % 4) and the next, first of row lane / 4, then of that row + 8.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/matmul/shared_memory.cuh"
#include "numeric/half.hpp"

namespace gridrun::matmul {

// Names an operand in swizzled shared memory. `box_bytes` matters only where rows run along n,
// and is then the distance to the next 64 columns.
__device__ inline std::uint64_t describe_operand(const void* start, unsigned box_bytes = 16) {
  constexpr std::uint64_t swizzle_128_bytes = 1;
  constexpr std::uint64_t eight_rows_bytes = 1024;
  return swizzle_128_bytes << 62 | eight_rows_bytes / 16 << 32 | box_bytes / 16 << 16 |
         shared_address(start) % (1U << 18) / 16;
}

// The same operand, `bytes` further on.
__device__ inline std::uint64_t advance_operand(std::uint64_t operand, unsigned bytes) {
  return (operand & 0xffffffff00000000) | (static_cast<std::uint32_t>(operand) + bytes / 16);
}

// Comes between other uses of a product's registers and the product.
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <unsigned GroupsLeft>
__device__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(GroupsLeft) : "memory");
}

// Keeps the compiler from reading `sums` ahead of the wait that completes them.
template <unsigned Count>
__device__ void pin_sums(float (&sums)[Count]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

// Inline PTX has to list every register, once in its text and once as an operand.
#define GRIDRUN_TEXT_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define GRIDRUN_TEXT_16 GRIDRUN_TEXT_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define GRIDRUN_TEXT_32                                                           \
  GRIDRUN_TEXT_16                                                                 \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, " \
  "%31"
#define GRIDRUN_TEXT_48                                                           \
  GRIDRUN_TEXT_32                                                                 \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, " \
  "%47"
#define GRIDRUN_TEXT_64                                                           \
  GRIDRUN_TEXT_48                                                                 \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, " \
  "%63"
#define GRIDRUN_TEXT_80                                                           \
  GRIDRUN_TEXT_64                                                                 \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, " \
  "%79"
#define GRIDRUN_TEXT_96                                                           \
  GRIDRUN_TEXT_80                                                                 \
  ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, " \
  "%95"
#define GRIDRUN_TEXT_112                                                                     \
  GRIDRUN_TEXT_96                                                                            \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, " \
  "%111"
#define GRIDRUN_TEXT_128                                                                   \
  GRIDRUN_TEXT_112                                                                         \
  ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, " \
  "%126, %127"
#define GRIDRUN_SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define GRIDRUN_SUMS_8(i) GRIDRUN_SUMS_4(i), GRIDRUN_SUMS_4(i + 4)
#define GRIDRUN_SUMS_16(i) GRIDRUN_SUMS_8(i), GRIDRUN_SUMS_8(i + 8)
#define GRIDRUN_SUMS_32(i) GRIDRUN_SUMS_16(i), GRIDRUN_SUMS_16(i + 16)
#define GRIDRUN_SUMS_48(i) GRIDRUN_SUMS_32(i), GRIDRUN_SUMS_16(i + 32)
#define GRIDRUN_SUMS_64(i) GRIDRUN_SUMS_48(i), GRIDRUN_SUMS_16(i + 48)
#define GRIDRUN_SUMS_80(i) GRIDRUN_SUMS_64(i), GRIDRUN_SUMS_16(i + 64)
#define GRIDRUN_SUMS_96(i) GRIDRUN_SUMS_80(i), GRIDRUN_SUMS_16(i + 80)
#define GRIDRUN_SUMS_112(i) GRIDRUN_SUMS_96(i), GRIDRUN_SUMS_16(i + 96)
#define GRIDRUN_SUMS_128(i) GRIDRUN_SUMS_112(i), GRIDRUN_SUMS_16(i + 112)

#define GRIDRUN_WGMMA(form, count, inputs, flag, modifiers, ...)              \
  asm volatile("{ .reg .pred add;\nsetp.ne.b32 add, " flag                    \
               ", 0;\n"                                                       \
               "wgmma.mma_async.sync.aligned." form " {" GRIDRUN_TEXT_##count \
               "}, " inputs ", add, " modifiers "; }"                         \
               : GRIDRUN_SUMS_##count(0)                                      \
               : __VA_ARGS__, "r"(static_cast<int>(accumulate)))

#define GRIDRUN_WGMMA_HALF(shape, count, inputs, flag)                                        \
  if constexpr (Count == count && std::is_same_v<T, F16>) {                                   \
    GRIDRUN_WGMMA(shape ".f32.f16.f16", count, inputs, flag, "1, 1, 1, 0", "l"(a), "l"(b));   \
  } else if constexpr (Count == count) {                                                      \
    GRIDRUN_WGMMA(shape ".f32.bf16.bf16", count, inputs, flag, "1, 1, 1, 0", "l"(a), "l"(b)); \
  }

#define GRIDRUN_WGMMA_TF32(shape, count, inputs, flag)                                       \
  if constexpr (Count == count) {                                                            \
    GRIDRUN_WGMMA(shape ".f32.tf32.tf32", count, inputs, flag, "1, 1", "r"(a[0]), "r"(a[1]), \
                  "r"(a[2]), "r"(a[3]), "l"(b));                                             \
  }

// Starts sums = a [64, 16] x b [16, 2 Count], or += if `accumulate`. Both are column-major.
template <class T, unsigned Count>
__device__ void start_half_product(float (&sums)[Count], std::uint64_t a, std::uint64_t b,
                                   bool accumulate) {
  static_assert(Count == 8 || (Count % 16 == 0 && Count <= 128));
  GRIDRUN_WGMMA_HALF("m64n16k16", 8, "%8, %9", "%10")
  GRIDRUN_WGMMA_HALF("m64n32k16", 16, "%16, %17", "%18")
  GRIDRUN_WGMMA_HALF("m64n64k16", 32, "%32, %33", "%34")
  GRIDRUN_WGMMA_HALF("m64n96k16", 48, "%48, %49", "%50")
  GRIDRUN_WGMMA_HALF("m64n128k16", 64, "%64, %65", "%66")
  GRIDRUN_WGMMA_HALF("m64n160k16", 80, "%80, %81", "%82")
  GRIDRUN_WGMMA_HALF("m64n192k16", 96, "%96, %97", "%98")
  GRIDRUN_WGMMA_HALF("m64n224k16", 112, "%112, %113", "%114")
  GRIDRUN_WGMMA_HALF("m64n256k16", 128, "%128, %129", "%130")
}

// The same for a [64, 8] in registers and a column-major b [8, 2 Count], truncated to tf32. A
// lane's `a` are rows lane / 4 and that + 8, first of column lane % 4, then of that + 4.
template <unsigned Count>
__device__ void start_tf32_product(float (&sums)[Count], const std::uint32_t (&a)[4],
                                   std::uint64_t b, bool accumulate) {
  static_assert(Count == 8 || Count == 16 || Count == 32 || Count == 64 || Count == 128);
  GRIDRUN_WGMMA_TF32("m64n16k8", 8, "{%8, %9, %10, %11}, %12", "%13")
  GRIDRUN_WGMMA_TF32("m64n32k8", 16, "{%16, %17, %18, %19}, %20", "%21")
  GRIDRUN_WGMMA_TF32("m64n64k8", 32, "{%32, %33, %34, %35}, %36", "%37")
  GRIDRUN_WGMMA_TF32("m64n128k8", 64, "{%64, %65, %66, %67}, %68", "%69")
  GRIDRUN_WGMMA_TF32("m64n256k8", 128, "{%128, %129, %130, %131}, %132", "%133")
}

// Rounds two sums to 16-bit floats, `low` in the low half.
template <class T>
__device__ std::uint32_t round_pair(float low, float high) {
  std::uint32_t pair;
  if constexpr (std::is_same_v<T, F16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

// Stores four 8 x 8 matrices of such pairs, each transposed. Lane l names where row l % 8 of
// the transposed matrix l / 8 goes.
__device__ inline void store_transposed(void* row, const std::uint32_t* pairs) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                   shared_address(row)),
               "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
               : "memory");
}

}  // namespace gridrun::matmul
