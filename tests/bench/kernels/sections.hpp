#pragma once

namespace gridrun::bench {

// Each prints one Markdown table.
void bench_elementwise();
void bench_subset_sums();
void bench_matmul();
void bench_small_matmul();
void bench_older_matmul();

}  // namespace gridrun::bench
