// Addressing shared memory.
#pragma once

#include <cstdint>

namespace gridrun::matmul {

// PTX names shared memory by 32-bit addresses.
__device__ inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

// The block's dynamic shared memory. Swizzled tiles need the alignment.
template <class Contents>
__device__ Contents& dynamic_shared() {
  extern __shared__ __align__(1024) unsigned char dynamic_shared_bytes[];
  return *reinterpret_cast<Contents*>(dynamic_shared_bytes);
}

// The T that lies `offset` + `fixed_offset` bytes after `base`. A constant costs no instruction.
template <class T>
__device__ const T& at_offset(const void* base, unsigned offset, unsigned fixed_offset) {
  return *reinterpret_cast<const T*>(static_cast<const unsigned char*>(base) + offset +
                                     fixed_offset);
}

// Returns `value`. The compiler cannot see through the shuffle, so it keeps the result in a
// register where it would otherwise recompute it in every pass of a loop. The whole warp must call.
__device__ inline unsigned computed_once(unsigned value) {
  return __shfl_sync(~0U, value, threadIdx.x % 32);
}

// The same for the address of something in shared memory.
template <class T>
__device__ T& located_once(T& object) {
  return *static_cast<T*>(__cvta_shared_to_generic(__shfl_sync(~0U, shared_address(&object), 0)));
}

}  // namespace gridrun::matmul
