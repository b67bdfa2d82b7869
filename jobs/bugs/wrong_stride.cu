// A row of the input is `columns` long, not `rows`. A square matrix would hide it.
__global__ void negate(const float* in, float* out, int rows, int columns) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && column < columns) out[row * columns + column] = -in[row * rows + column];
}
