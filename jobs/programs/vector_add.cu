// A right program: it adds two vectors, and checks the result itself.
// usage: vector_add [LENGTH]
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void add(const float* a, const float* b, float* sum, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifndef NO_BOUNDS_CHECK
  if (i >= n) return;
#endif
  sum[i] = a[i] + b[i];
}

int main(int count, char** arguments) {
  const int n = count > 1 ? std::atoi(arguments[1]) : 50000;
  const std::size_t bytes = n * sizeof(float);
  std::vector<float> host(n);
  for (int i = 0; i < n; ++i) host[i] = i;
  float *x, *sum;
  cudaMalloc(&x, bytes);
  cudaMalloc(&sum, bytes);
  cudaMemcpy(x, host.data(), bytes, cudaMemcpyHostToDevice);
  add<<<(n + 255) / 256, 256>>>(x, x, sum, n);
  cudaMemcpy(host.data(), sum, bytes, cudaMemcpyDeviceToHost);
  cudaFree(x);
  cudaFree(sum);
  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += host[i] != 2.0f * i;
  std::printf("%d of %d sums are wrong\n", wrong, n);
  return wrong != 0;
}
