#include <cuda_bf16.h>

#include <cstdint>

#include "warp.cuh"

// y = weights x, where each row of the 8-bit weights has a scale. One warp for each row.
__global__ void quantised_gemv(const int8_t* weights, const float* scales, const __nv_bfloat16* x,
                               float* y, int columns) {
  weights += blockIdx.x * columns;
  float sum = 0;
  for (int j = threadIdx.x; j < columns; j += 32) sum += weights[j] * __bfloat162float(x[j]);
  sum = warp_sum(sum);
  if (threadIdx.x == 0) y[blockIdx.x] = sum * scales[blockIdx.x];
}
