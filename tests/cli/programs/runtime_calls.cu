// Prints what the CUDA runtime answers. runtime_calls.txt is the output on an H100 with CUDA 13.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cstdio>
#include <cuda/barrier>

namespace cg = cooperative_groups;

#define SHOW(call) std::printf("%s: %s\n", #call, cudaGetErrorString(call))
#define VALUE(value) std::printf("%s = %lld\n", #value, static_cast<long long>(value))

__constant__ int weights[4] = {1, 2, 3, 4};
__managed__ int total = 5;

__global__ void add(int* x, int by) { x[threadIdx.x] += by * weights[threadIdx.x % 4]; }

__global__ void __launch_bounds__(64) bounded() { atomicAdd(&total, 1); }

__global__ void rotate_and_sum(int* x) {
  const cg::grid_group grid = cg::this_grid();
  x[grid.thread_rank()] = grid.thread_rank();
  grid.sync();
  const int value = x[(grid.thread_rank() + 200) % grid.size()];
  grid.sync();
  x[grid.thread_rank()] =
      cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), value, cg::plus<int>());
}

__global__ void mirror(int* x) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> copied;
  __shared__ alignas(16) int low[128], high[128];
  if (threadIdx.x == 0) init(&copied, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(low + threadIdx.x, x + threadIdx.x, sizeof(int), copied);
  cuda::memcpy_async(cg::this_thread_block(), high, x + 128, cuda::aligned_size_t<16>(sizeof high),
                     copied);
  copied.arrive_and_wait();
  x[threadIdx.x] = low[127 - threadIdx.x] - 2 * high[127 - threadIdx.x];
}

struct Shape {
  __device__ virtual int corners() const { return 0; }
};
struct Square : Shape {
  __device__ int corners() const override { return 4; }
};

__global__ void speak(int square) {
  Shape* shape = square ? new Square : new Shape;
  printf("%d|%-4s|%6.2f|%llx|%c|%5.2s|%%\n", shape->corners(), "ab", 2.5, 1ULL << 40, 'z', "xyz");
  free(shape);
}

__global__ void stop() { __trap(); }

int first_of(const int* x) {
  int value = -1;
  cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

void describe() {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  VALUE(device.major * 10 + device.minor);
  VALUE(device.sharedMemPerBlockOptin);
  VALUE(device.sharedMemPerMultiprocessor);
  VALUE(device.maxThreadsPerMultiProcessor);
  SHOW(cudaSetDevice(99));
  cudaFuncAttributes function;
  cudaFuncGetAttributes(&function, bounded);
  VALUE(function.maxThreadsPerBlock);
  VALUE(function.maxDynamicSharedSizeBytes);
  int blocks = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 96, 20000);
  VALUE(blocks);
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
}

void launch_badly(int* x) {
  SHOW((add<<<0, 1>>>(x, 0), cudaGetLastError()));
  SHOW((add<<<1, 1025>>>(x, 0), cudaGetLastError()));
  SHOW((bounded<<<1, 65>>>(), cudaGetLastError()));
  SHOW((add<<<1, 1, 50000>>>(x, 0), cudaGetLastError()));
  SHOW(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000));
  SHOW(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
  cudaGetLastError();
  SHOW((add<<<1, 1, 50000>>>(x, 0), cudaGetLastError()));
  void* arguments[] = {&x};
  SHOW(cudaLaunchCooperativeKernel(rotate_and_sum, 100000, 128, arguments));
  cudaGetLastError();
}

void copy(int* x) {
  int host[6] = {1, 2, 3, 4, 5, 6};
  int back[6] = {};
  SHOW(cudaMemcpy(back, host, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(back, x, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(x, host, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(x, x + 1, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(x, host, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(x, nullptr, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(host, 0, 4));
  SHOW(cudaMemcpyToSymbol(host, host, 4));
  SHOW(cudaMemcpyToSymbol(weights, host + 4, 8, 8));
  void* huge = nullptr;
  SHOW(cudaMalloc(&huge, 1ULL << 45));
  int* rows = nullptr;
  size_t pitch = 0;
  cudaMallocPitch(&rows, &pitch, 12, 2);
  VALUE(pitch);
  SHOW(cudaMemcpy2D(rows, pitch, host, 8, 12, 2, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(rows, pitch, host, 12, 12, 2, cudaMemcpyHostToDevice));
  VALUE(first_of(rows + pitch / 4));
  cudaPointerAttributes attributes;
  for (const void* pointer : {(void*)rows, (void*)host, (void*)&total}) {
    cudaPointerGetAttributes(&attributes, pointer);
    VALUE(attributes.type);
  }
  cudaFree(rows);
  cudaGetLastError();
}

void capture(int* x) {
  cudaStream_t main, side;
  cudaEvent_t event;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamCreate(&main);
  cudaStreamCreate(&side);
  cudaEventCreate(&event);
  float milliseconds;
  SHOW(cudaEventElapsedTime(&milliseconds, event, event));
  cudaMemset(x, 0, 16);
  cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
  add<<<1, 4, 0, main>>>(x, 1);
  cudaEventRecord(event, main);
  cudaStreamWaitEvent(side, event);
  add<<<1, 4, 0, side>>>(x, 10);
  cudaEventRecord(event, side);
  cudaStreamWaitEvent(main, event);
  SHOW(cudaStreamEndCapture(main, &graph));
  VALUE(first_of(x + 3));
  cudaGraphInstantiate(&ready, graph);
  cudaGraphLaunch(ready, main);
  cudaGraphLaunch(ready, main);
  VALUE(first_of(x + 3));
  cudaGetLastError();
}

int main(int count, char**) {
  int* x = nullptr;
  cudaMalloc(&x, 4096);
  cudaMemset(x, 0, 4096);
  describe();
  launch_badly(x);
  copy(x);
  capture(x);
  void* arguments[] = {&x};
  SHOW(cudaLaunchCooperativeKernel(rotate_and_sum, 8, 128, arguments));
  VALUE(first_of(x));
  mirror<<<1, 128>>>(x);
  VALUE(first_of(x));
  bounded<<<3, 64>>>();
  std::fflush(stdout);
  speak<<<1, 1>>>(count);
  SHOW(cudaDeviceSynchronize());
  VALUE(total);
  stop<<<1, 1>>>();
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaFree(x));
}
