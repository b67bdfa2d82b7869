# Whole programs, each of which prints the right answer on a GPU. The CPU finds the bugs in two.
x-verdicts-on-the-cpu:
  right[params.n=1000]: passed
  right[params.n=50000]: passed
  no-bounds-check: out_of_bounds
  no-syncwarp: race

jobs:
  - name: right
    program: {file: vector_add.cu}
    sweep: {params.n: [1000, 50000]}
    args: [n]
    expect: {stdout: "^0 of"}

  - name: no-bounds-check
    program: {file: vector_add.cu, defines: {NO_BOUNDS_CHECK: 1}}
    expect: {stdout: "^0 of"}

  - name: no-syncwarp
    program: {file: dot_product.cu}
    expect: {stdout: is 10416}
