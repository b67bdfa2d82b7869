#pragma once

// The parts of bench_kernels.

namespace gridrun::bench {

// Each prints one Markdown table.
void bench_elementwise();
void bench_subset_sums();
void bench_matmul();
void bench_matmul_shapes();
void bench_random_matmul();
void bench_older_matmul();
void bench_tensor();

}  // namespace gridrun::bench
