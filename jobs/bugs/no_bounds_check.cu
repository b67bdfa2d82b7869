// Blocks of 16 x 16 overhang a 100 x 40 field, and nothing stops the surplus threads.
__global__ void bump(float* data, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  data[y * width + x] += 123;
}
