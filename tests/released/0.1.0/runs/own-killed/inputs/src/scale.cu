template <class T>
__global__ void scale(const T* x, T* y, int n, T by) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * by;
}

void scale_cpu(const float* x, float* y, int n, float by) {
  for (int i = 0; i < n; ++i) y[i] = x[i] * by;
}
