#include "warp.cuh"

// Atomics add in a different order each time, so the last bits vary from launch to launch.
extern "C" __global__ void sum(const float* x, float* total, size_t n) {
  float own = 0;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    own += x[i];
  }
  own = warp_sum(own);
  if (threadIdx.x % 32 == 0) atomicAdd(total, own);
}

void sum_cpu(const float* x, float* total, size_t n) {
  double exact = 0;
  for (size_t i = 0; i < n; ++i) exact += x[i];
  *total += static_cast<float>(exact);
}
