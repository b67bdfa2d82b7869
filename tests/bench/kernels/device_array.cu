#include <stdexcept>

#include "kernels/arithmetic.hpp"
#include "kernels/launch.cuh"
#include "tests/bench/kernels/device_array.hpp"

namespace gridrun::bench {
namespace {

constexpr unsigned block_threads = 256;

__device__ unsigned results_differ;

__device__ std::uint64_t thread_index() {
  return std::uint64_t{blockIdx.x} * block_threads + threadIdx.x;
}

// SplitMix64.
__device__ std::uint64_t random_bits(std::uint64_t position) {
  std::uint64_t bits = position * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

template <class T>
__global__ void fill_randomly(void* elements, std::uint64_t count, std::uint64_t seed) {
  T* const data = static_cast<T*>(elements);
  const std::uint64_t index = thread_index();
  if (index >= count) return;
  const std::uint64_t bits = random_bits((seed << 40) + index);
  if constexpr (std::is_integral_v<T>) {
    data[index] = static_cast<T>(bits);
  } else {
    data[index] = arithmetic::narrow<T>(static_cast<arithmetic::Wide<T>>(bits * 0x1p-63 - 1));
  }
}

template <class T>
__global__ void compare(const void* ours, const void* peers, std::uint64_t count,
                        double tolerance) {
  const std::uint64_t index = thread_index();
  if (index >= count) return;
  const auto our = arithmetic::widen(static_cast<const T*>(ours)[index]);
  const auto peer = arithmetic::widen(static_cast<const T*>(peers)[index]);
  const bool close = std::is_integral_v<T> ? our == peer : fabs(1.0 * our - peer) <= tolerance;
  if (!close) results_differ = 1;
}

LaunchShape thread_per_element(std::uint64_t count) {
  return {{ceil_div(count, block_threads)}, {block_threads}};
}

}  // namespace

void DeviceArray::Free::operator()(void* data) const { cudaFree(data); }

DeviceArray::DeviceArray(Dtype dtype, std::uint64_t count, std::uint64_t seed)
    : dtype_(dtype), count_(count) {
  if (count == 0) return;
  void* allocated = nullptr;
  check_cuda(cudaMalloc(&allocated, count * size_of(dtype)), "allocating an array");
  data_.reset(allocated);
  visit_dtype(dtype, [&]<class T>(T) {
    launch({}, fill_randomly<T>, thread_per_element(count), data(), count, seed);
  });
}

void DeviceArray::require_close_to(const DeviceArray& peer, double tolerance) const {
  unsigned differ = 0;
  check_cuda(cudaMemcpyToSymbol(results_differ, &differ, sizeof differ), "comparing results");
  visit_dtype(dtype_, [&]<class T>(T) {
    launch({}, compare<T>, thread_per_element(count_), data(), peer.data(), count_, tolerance);
  });
  check_cuda(cudaMemcpyFromSymbol(&differ, results_differ, sizeof differ), "comparing results");
  if (differ != 0) throw std::runtime_error("gridrun's result differs from its peer's");
}

}  // namespace gridrun::bench
