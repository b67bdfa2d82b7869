constexpr int radius = 2;
constexpr int side = 2 * radius + 1;

__constant__ float filter[side][side];

// Pixels outside the image count as zero.
__global__ void convolve(const float* image, float* result, int height, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int v = max(y - radius, 0); v <= min(y + radius, height - 1); ++v) {
    for (int u = max(x - radius, 0); u <= min(x + radius, width - 1); ++u) {
      sum += filter[v - y + radius][u - x + radius] * image[v * width + u];
    }
  }
  result[y * width + x] = sum;
}

// The other way round: each pixel spreads to its neighbours. The result starts as zeros.
void convolve_cpu(const float* image, const float* weights, float* result, int height, int width) {
  for (int pixel = 0; pixel < height * width; ++pixel) {
    for (int tap = 0; tap < side * side; ++tap) {
      const int y = pixel / width - tap / side + radius;
      const int x = pixel % width - tap % side + radius;
      if (y >= 0 && y < height && x >= 0 && x < width) {
        result[y * width + x] += weights[tap] * image[pixel];
      }
    }
  }
}
