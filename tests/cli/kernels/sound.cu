// Right kernels whose rounding differs from their references', which no check may fail.
#include <cuda_bf16.h>

#include <cmath>

// One block for each row of 256.
__global__ void layer_norm(const float* x, float* y) {
  __shared__ float sums[2];
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (threadIdx.x < 2) sums[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&sums[0], x[i]);
  __syncthreads();
  const float centred = x[i] - sums[0] / 256;
  atomicAdd(&sums[1], centred * centred);
  __syncthreads();
  y[i] = centred * rsqrtf(sums[1] / 256 + 1e-5f);
}

void layer_norm_cpu(const float* x, float* y, int rows) {
  for (int row = 0; row < rows; ++row, x += 256, y += 256) {
    double mean = 0;
    double variance = 0;
    for (int j = 0; j < 256; ++j) mean += x[j] / 256.0;
    for (int j = 0; j < 256; ++j) variance += (x[j] - mean) * (x[j] - mean) / 256;
    for (int j = 0; j < 256; ++j) y[j] = (x[j] - mean) / std::sqrt(variance + 1e-5);
  }
}

// The usual approximation by tanh.
__global__ void gelu(const __nv_bfloat16* x, __nv_bfloat16* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float v = x[i];
  y[i] = 0.5f * v * (1 + tanhf(0.7978845608f * (v + 0.044715f * v * v * v)));
}

__global__ void atomic_sum(const float* x, float* total) {
  atomicAdd(total, x[blockIdx.x * blockDim.x + threadIdx.x]);
}

void atomic_sum_cpu(const float* x, float* total, int n) {
  double exact = *total;
  for (int i = 0; i < n; ++i) exact += x[i];
  *total = exact;
}
