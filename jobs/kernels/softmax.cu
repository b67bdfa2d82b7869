#include <cmath>

#include "warp.cuh"

// One warp for each row. It also keeps the row's log-sum-exp, as a backward pass would want.
__global__ void softmax(const float* x, float* y, float* log_sum, int columns) {
  x += blockIdx.x * columns;
  y += blockIdx.x * columns;
  float greatest = -INFINITY;
  for (int j = threadIdx.x; j < columns; j += 32) greatest = fmaxf(greatest, x[j]);
  greatest = warp_max(greatest);
  float sum = 0;
  for (int j = threadIdx.x; j < columns; j += 32) sum += expf(x[j] - greatest);
  sum = warp_sum(sum);
  for (int j = threadIdx.x; j < columns; j += 32) y[j] = expf(x[j] - greatest) / sum;
  if (threadIdx.x == 0) log_sum[blockIdx.x] = greatest + logf(sum);
}

void softmax_cpu(const float* x, float* y, float* log_sum, int rows, int columns) {
  for (int row = 0; row < rows; ++row, x += columns, y += columns) {
    double sum = 0;
    for (int j = 0; j < columns; ++j) sum += std::exp(double{x[j]});
    for (int j = 0; j < columns; ++j) y[j] = std::exp(double{x[j]}) / sum;
    log_sum[row] = std::log(sum);
  }
}
