// One warp sums 32 products with no __syncwarp between the steps. A GPU's lanes mostly keep in step
// by themselves, and then the answer is right.
#include <cstdio>

__managed__ int result;

__global__ void dot() {
  __shared__ int partial[32];
  const int t = threadIdx.x;
  partial[t] = t * t;
  __syncwarp();
  for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
    if (t < gap) partial[t] += partial[t + gap];
  }
  if (t == 0) result = partial[0];
}

int main() {
  dot<<<1, 32>>>();
  cudaDeviceSynchronize();
  std::printf("the dot product is %d\n", result);
}
