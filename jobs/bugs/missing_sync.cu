// A __syncthreads() belongs between the store to shared memory and the load from it.
__global__ void reverse_blocks(const int* in, int* out) {
  __shared__ int tile[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = in[i];
  out[i] = tile[blockDim.x - 1 - threadIdx.x];
}
