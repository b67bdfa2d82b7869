// The 16 bytes of elements that one thread moves with a single instruction.
#pragma once

namespace gridrun {

inline constexpr unsigned packet_bytes = 16;

// Neighbouring elements that move in one instruction; by default, as many as one can move.
template <class T, unsigned Size = packet_bytes / sizeof(T)>
struct alignas(Size * sizeof(T)) Packet {
  static constexpr unsigned size = Size;
  T elements[Size];

  __device__ T& operator[](unsigned index) { return elements[index]; }
  __device__ const T& operator[](unsigned index) const { return elements[index]; }
};

}  // namespace gridrun
