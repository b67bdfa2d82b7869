// c = a b, all n x n. A block makes a BM x BN tile of c from slices of depth BK, and each of its
// threads makes TM x TN elements of that tile.
template <int BM, int BN, int BK, int TM, int TN>
__global__ void __launch_bounds__(BM / TM * (BN / TN))
    blocked_matmul(const float* __restrict__ a, const float* __restrict__ b, float* c, int n) {
  constexpr int across = BN / TN;
  constexpr int down = BM / TM;
  __shared__ float a_slice[BK][BM + 1];  // the extra column spreads a row over the banks
  __shared__ float b_slice[BK][BN];
  const int top = blockIdx.y * BM;
  const int left = blockIdx.x * BN;
  const int x = threadIdx.x % across;
  const int y = threadIdx.x / across;
  float sums[TM][TN] = {};
  for (int start = 0; start < n; start += BK) {
    for (int i = threadIdx.x; i < BM * BK; i += across * down) {
      const int row = top + i / BK;
      const int k = start + i % BK;
      a_slice[i % BK][i / BK] = row < n && k < n ? a[row * n + k] : 0;
    }
    for (int i = threadIdx.x; i < BK * BN; i += across * down) {
      const int k = start + i / BN;
      const int column = left + i % BN;
      b_slice[i / BN][i % BN] = k < n && column < n ? b[k * n + column] : 0;
    }
    __syncthreads();
    for (int k = 0; k < BK; ++k) {
#pragma unroll
      for (int i = 0; i < TM; ++i) {
#pragma unroll
        for (int j = 0; j < TN; ++j) {
          sums[i][j] += a_slice[k][y + i * down] * b_slice[k][x + j * across];
        }
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < TM; ++i) {
#pragma unroll
    for (int j = 0; j < TN; ++j) {
      const int row = top + y + i * down;
      const int column = left + x + j * across;
      if (row < n && column < n) c[row * n + column] = sums[i][j];
    }
  }
}
