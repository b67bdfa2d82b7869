// A whole program, as one first writes it. gridrun uses its kernel and its CPU version, and
// leaves main alone.
#include <cstdio>
#include <vector>

__global__ void saxpy(int n, float alpha, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = alpha * x[i] + y[i];
}

void saxpy_cpu(int n, float alpha, const float* x, float* y) {
  for (int i = 0; i < n; ++i) y[i] = alpha * x[i] + y[i];
}

int main() {
  const int n = 1000;
  std::vector<float> ones(n, 1);
  float *x, *y;
  cudaMalloc(&x, n * sizeof(float));
  cudaMalloc(&y, n * sizeof(float));
  cudaMemcpy(x, ones.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemcpy(y, ones.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  saxpy<<<(n + 255) / 256, 256>>>(n, 2, x, y);
  cudaMemcpy(ones.data(), y, n * sizeof(float), cudaMemcpyDeviceToHost);
  std::printf("y[0] = %g\n", ones[0]);
}
