// The result is right, but the input served as scratch space.
__global__ void square(float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] *= x[i];
}
