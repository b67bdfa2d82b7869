// Kernels that are right when Bug is false. With it, each has a fault that is easily passed.
#include <cuda_bf16.h>

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The step is lost, and it is small beside the weight.
template <bool Bug>
__global__ void descend(__nv_bfloat16* weight, const __nv_bfloat16* slope) {
  const int i = thread_index();
  if (!Bug) weight[i] = static_cast<float>(weight[i]) - 0.01f * static_cast<float>(slope[i]);
}

// The step is half as long as it should be.
template <bool Bug>
__global__ void nudge(float* value, const float* step) {
  value[thread_index()] += (Bug ? 0.5f : 1) * step[thread_index()];
}

// What is kept goes unscaled, beside padding of -1e30.
template <bool Bug>
__global__ void pad(const float* x, float* y) {
  const int i = thread_index();
  y[i] = i % 8 == 7 ? -1e30f : (Bug ? 1 : 3) * x[i];
}

// A ticket counter that nothing resets, so that later launches find no work.
__device__ unsigned tickets;
template <bool Bug>
__global__ void share_out(const float* x, float* y, unsigned n) {
  const unsigned i = Bug ? atomicAdd(&tickets, 1) : thread_index();
  if (i < n) y[i] = -x[i];
}

// A histogram whose shared bins are never cleared.
template <bool Bug>
__global__ void tally(const int* bin_of, int* counts) {
  __shared__ int bins[64];
  if (!Bug) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[bin_of[threadIdx.x]], 1);
  __syncthreads();
  counts[threadIdx.x] = bins[threadIdx.x];
}

// The first element has no left neighbour, and weighs what lies there by zero.
template <bool Bug>
__global__ void difference(const float* x, float* y) {
  const int i = thread_index();
  y[i] = x[i] - (i > 0) * x[Bug || i > 0 ? i - 1 : 0];
}

// Every result is right, and one more write lands far away.
template <bool Bug>
__global__ void copy(const float* x, float* y, long far) {
  y[thread_index()] = x[thread_index()];
  if (Bug && thread_index() == 0) y[far] = 1;
}

// It takes the output's old value for zero.
template <bool Bug>
__global__ void accumulate(const float* x, float* y) {
  const int i = thread_index();
  y[i] = (Bug ? y[i] : 0) + x[i];
}

// Right only if each case starts with the variable as the source sets it.
__device__ int launches = 40;
__global__ void count_launch(int* y) { *y = ++launches; }
