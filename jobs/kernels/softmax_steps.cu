// A softmax over rows in three launches, which pass their results on through scratch buffers.
#include <cmath>

__global__ void row_maxima(const float* x, float* maxima, int rows, int columns) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float most = -INFINITY;
  for (int j = 0; j < columns; ++j) most = fmaxf(most, x[row * columns + j]);
  maxima[row] = most;
}

__global__ void exponentials(const float* x, const float* maxima, float* y, float* sums,
                             int columns) {
  const int row = blockIdx.x;
  float sum = 0;
  for (int j = threadIdx.x; j < columns; j += blockDim.x) {
    y[row * columns + j] = expf(x[row * columns + j] - maxima[row]);
    sum += y[row * columns + j];
  }
  atomicAdd(&sums[row], sum);
}

__global__ void normalise(float* y, const float* sums, int count, int columns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] /= sums[i / columns];
}

// `sums` must start as zeros.
cudaError_t softmax(const float* x, float* y, float* maxima, float* sums, int rows, int columns,
                    cudaStream_t stream) {
  row_maxima<<<(rows + 63) / 64, 64, 0, stream>>>(x, maxima, rows, columns);
  exponentials<<<rows, 64, 0, stream>>>(x, maxima, y, sums, columns);
  normalise<<<(rows * columns + 255) / 256, 256, 0, stream>>>(y, sums, rows * columns, columns);
  return cudaGetLastError();
}

// It takes doubles, so gridrun widens x and rounds y.
void softmax_cpu(const double* x, double* y, int rows, int columns) {
  for (int row = 0; row < rows; ++row, x += columns, y += columns) {
    double sum = 0;
    for (int j = 0; j < columns; ++j) sum += std::exp(x[j]);
    for (int j = 0; j < columns; ++j) y[j] = std::exp(x[j]) / sum;
  }
}
