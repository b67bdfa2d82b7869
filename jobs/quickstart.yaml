jobs:
  - kernel: {file: kernels/saxpy.cu, name: saxpy}
    shape: n
    inputs: {x: {normal: [0, 1]}, y: {normal: [0, 1]}}
    args: [n, 2.5, x, y]
    launch: {block: 256}
    expect: {y: {formula: 2.5 * x + y}}
    sweep: {params.n: [1000, 65537]}
  - {name: vector-add, op: add, shape: 50000, seed: 42, launch: {block: 256}}
  - {name: product, op: matmul, shape: n, sweep: {dtype: [f32, bf16], params.n: [256, 1024]}}
