namespace tiled {

// TILE comes from the job, and so does the shared memory: TILE x (TILE + 1) floats.
__global__ void transpose(const float* in, float* out, int rows, int columns) {
  extern __shared__ float shared[];
  const auto tile = reinterpret_cast<float (*)[TILE + 1]>(shared);  // padded against bank conflicts
  const int top = blockIdx.y * TILE;
  const int left = blockIdx.x * TILE;
  for (int y = threadIdx.y; y < TILE && top + y < rows; y += blockDim.y) {
    for (int x = threadIdx.x; x < TILE && left + x < columns; x += blockDim.x) {
      tile[y][x] = in[(top + y) * columns + left + x];
    }
  }
  __syncthreads();
  for (int x = threadIdx.y; x < TILE && left + x < columns; x += blockDim.y) {
    for (int y = threadIdx.x; y < TILE && top + y < rows; y += blockDim.x) {
      out[(left + x) * rows + top + y] = tile[y][x];
    }
  }
}

}  // namespace tiled
