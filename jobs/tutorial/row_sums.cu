// Each block sums one row of x. The tutorial finds the block sizes that this is wrong for.
__global__ void row_sums(const float* x, float* sums, int rows, int columns) {
  __shared__ float part[256];
  const int t = threadIdx.x;
  float own = 0;
  for (int j = t; j < columns; j += blockDim.x) own += x[blockIdx.x * columns + j];
  part[t] = own;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) part[t] += part[t + half];
  }
  if (t == 0) sums[blockIdx.x] = part[0];
}

void row_sums_cpu(const float* x, float* sums, int rows, int columns) {
  for (int row = 0; row < rows; ++row) {
    double sum = 0;
    for (int j = 0; j < columns; ++j) sum += x[row * columns + j];
    sums[row] = sum;
  }
}
