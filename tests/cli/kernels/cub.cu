// CUB's block-wide sort, scan and reduction, which share their storage.
#include <algorithm>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <numeric>

constexpr int threads = 64, each = 2, tile = threads * each;

// For each tile, the running sums of its sorted values, plus its total in the first.
__global__ void sorted_sums(const int* x, int* y, int waits) {
  using Sort = cub::BlockRadixSort<int, threads, each>;
  using Scan = cub::BlockScan<int, threads>;
  using Reduce = cub::BlockReduce<int, threads>;
  __shared__ union {
    Sort::TempStorage sort;
    Scan::TempStorage scan;
    Reduce::TempStorage reduce;
  } storage;
  const int first = blockIdx.x * tile + threadIdx.x * each;
  int values[each] = {x[first], x[first + 1]};
  const int total = Reduce(storage.reduce).Sum(values);
  __syncthreads();
  Sort(storage.sort).Sort(values);
  if (waits) __syncthreads();
  Scan(storage.scan).InclusiveSum(values, values);
  y[first] = values[0] + (threadIdx.x == 0 ? total : 0);
  y[first + 1] = values[1];
}

void want(const int* x, int* y, int) {
  for (int* const end = y + 2 * tile; y < end; x += tile, y += tile) {
    std::partial_sort_copy(x, x + tile, y, y + tile);
    std::partial_sum(y, y + tile, y);
    y[0] += y[tile - 1];
  }
}
