// Kernels for measuring the PTX interpreter; interpreter.py builds and runs this.
// usage: interpreter KERNEL SIZE. It checks the result, and prints the launch's seconds.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

__global__ void naive(const float* a, const float* b, float* c, int n) {
  const int row = blockIdx.y * 32 + threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

__global__ void shared(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[32][32], b_tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 32) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

// 64 threads, each with 8 x 8 of a 64 x 64 tile.
__global__ void tiled(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[64][8], b_tile[8][64];
  const int t = threadIdx.x, top = blockIdx.y * 64, left = blockIdx.x * 64;
  float sums[8][8] = {};
  for (int start = 0; start < n; start += 8) {
    for (int i = 0; i < 8; ++i) {
      a_tile[i * 8 + t / 8][t % 8] = a[(top + i * 8 + t / 8) * n + start + t % 8];
      b_tile[i][t] = b[(start + i) * n + left + t];
    }
    __syncthreads();
    for (int k = 0; k < 8; ++k) {
      for (int i = 0; i < 8; ++i) {
        for (int j = 0; j < 8; ++j)
          sums[i][j] += a_tile[t / 8 * 8 + i][k] * b_tile[k][t % 8 * 8 + j];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < 8; ++i) {
    for (int j = 0; j < 8; ++j) c[(top + t / 8 * 8 + i) * n + left + t % 8 * 8 + j] = sums[i][j];
  }
}

__global__ void saxpy(float scale, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += scale * x[i];
}

__global__ void reduce(const float* x, float* sums) {
  __shared__ float partial[256];
  partial[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
  for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
    __syncthreads();
    if (threadIdx.x < gap) partial[threadIdx.x] += partial[threadIdx.x + gap];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

// The race checker's dearest case: in place, a byte at a time, and off its rows.
__global__ void bytes(unsigned char* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (i < n) ++y[i];
}

// Another dear one: every element is a flag that carries a fence's order.
__global__ void flags(float* y) {
  __threadfence();
  atomicAdd(&y[blockIdx.x * blockDim.x + threadIdx.x], 2);
}

int time_bytes(int n) {
  unsigned char* y;
  cudaMalloc(&y, n);
  std::vector<unsigned char> host(n);
  for (int i = 0; i < n; ++i) host[i] = i;
  cudaMemcpy(y, host.data(), n, cudaMemcpyHostToDevice);
  const auto start = std::chrono::steady_clock::now();
  bytes<<<n / 256, 256>>>(y, n);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  cudaMemcpy(host.data(), y, n, cudaMemcpyDeviceToHost);
  for (int i = 1; i < n; ++i) {
    if (host[i] != (i + 1) % 256) return 1;
  }
  std::printf("%f\n", seconds.count());
  return cudaFree(y);
}

int main(int, char** arguments) {
  const std::string kernel = arguments[1];
  const int n = std::atoi(arguments[2]);
  if (kernel == "bytes") return time_bytes(n);
  const bool in_place = kernel == "saxpy" || kernel == "flags";
  const std::size_t count = in_place || kernel == "reduce" ? n : std::size_t(n) * n;
  std::vector<float> host(count, 1);
  float *in, *out;
  cudaMalloc(&in, count * 4);
  cudaMalloc(&out, count * 4);
  cudaMemcpy(in, host.data(), count * 4, cudaMemcpyHostToDevice);
  if (in_place) cudaMemcpy(out, in, count * 4, cudaMemcpyDeviceToDevice);

  const auto start = std::chrono::steady_clock::now();
  if (kernel == "naive") naive<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(in, in, out, n);
  if (kernel == "shared") shared<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(in, in, out, n);
  if (kernel == "tiled") tiled<<<dim3(n / 64, n / 64), 64>>>(in, in, out, n);
  if (kernel == "saxpy") saxpy<<<n / 256, 256>>>(2, in, out, n);
  if (kernel == "flags") flags<<<n / 256, 256>>>(out);
  if (kernel == "reduce") reduce<<<n / 256, 256>>>(in, out);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

  host.resize(kernel == "reduce" ? count / 256 : count);
  cudaMemcpy(host.data(), out, host.size() * 4, cudaMemcpyDeviceToHost);
  const float wanted = in_place ? 3 : kernel == "reduce" ? 256 : n;
  for (const float value : host) {
    if (value != wanted) return 1;
  }
  std::printf("%f\n", seconds.count());
  return cudaFree(in) | cudaFree(out);
}
