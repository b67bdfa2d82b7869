#include "kernels/elementwise.hpp"
#include "kernels/launch.cuh"
#include "kernels/packet.cuh"

namespace gridrun {
namespace {

constexpr unsigned block_threads = 1024;

// Memory bandwidth is the only limit, so each thread moves one packet of each array. The thread
// after the last whole packet takes the elements that are left.
// The pointers have no type, since nvcc's host stubs take a pointer to Bool for one to u8.
template <class Functor>
__global__ void __launch_bounds__(block_threads)
    transform_packets(Functor functor, const void* __restrict__ a, const void* __restrict__ b,
                      void* __restrict__ c, std::uint64_t count) {
  using T = typename Functor::Element;
  const std::uint64_t index = std::uint64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (index < count / Packet<T>::size) {
    Packet<T> packet = static_cast<const Packet<T>*>(a)[index];
    if constexpr (Functor::reads_b) {
      const Packet<T> other = static_cast<const Packet<T>*>(b)[index];
#pragma unroll
      for (unsigned i = 0; i < Packet<T>::size; ++i) packet[i] = functor(packet[i], other[i]);
    } else {
#pragma unroll
      for (unsigned i = 0; i < Packet<T>::size; ++i) packet[i] = functor(packet[i]);
    }
    static_cast<Packet<T>*>(c)[index] = packet;
    return;
  }
#pragma unroll 1
  for (std::uint64_t i = index * Packet<T>::size; i < count; ++i) {
    const T element = static_cast<const T*>(a)[i];
    if constexpr (Functor::reads_b) {
      static_cast<T*>(c)[i] = functor(element, static_cast<const T*>(b)[i]);
    } else {
      static_cast<T*>(c)[i] = functor(element);
    }
  }
}

}  // namespace

LaunchShape launch_tuned(LaunchStream queue, const ElementwiseArguments& arguments) {
  return visit_functor(arguments, [&]<class Functor>(Functor functor) {
    using T = typename Functor::Element;
    const std::uint64_t blocks = ceil_div(arguments.count, block_threads * Packet<T>::size);
    return launch(queue, transform_packets<Functor>, {{blocks}, {block_threads}}, functor,
                  arguments.a, arguments.b, arguments.c, arguments.count);
  });
}

}  // namespace gridrun
