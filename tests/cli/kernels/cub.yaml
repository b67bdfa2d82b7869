jobs:
  - kernel: {file: cub.cu, name: sorted_sums}
    dtype: i32
    shape: 256
    inputs: {x: {uniform: [-1000, 1000]}}
    outputs: [y]
    args: [x, y, waits]
    launch: {block: 64, grid: 2}
    reference: {function: want}
    sweep: {params.waits: [1, 0]}
