jobs:
  - name: vector-add
    op: add
    shape: 50000
    seed: 42
    launch: {block: 256}
  - name: product
    op: matmul
    shape: n
    sweep: {dtype: [f32, bf16], params.n: [256, 1024]}
