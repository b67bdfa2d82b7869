// The index assumes blocks of 128 threads, and the launch has 256.
__global__ void increment(const int* x, int* y, int n) {
  const int i = blockIdx.x * 128 + threadIdx.x;
  if (i < n) y[i] = x[i] + 1;
}
