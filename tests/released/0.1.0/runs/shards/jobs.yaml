# Frozen by gridrun, with defaults and overrides applied.
version: 1
name: builtins
device: cpu
frozen:
  table.csv: inputs/table.csv
jobs:
  - name: seeds
    seed: 7
    keep: all
    op: add
    shape: [3, 11]
    sweep: {seed: [1, 2, 3, 4]}
  - name: pause
    seed: 7
    keep: failed
    op: square
    shape: 5
    soak: 1s
  - name: types
    seed: 7
    keep: failed
    op: add_scalar
    shape: 33
    params: {value: 3}
    sweep: {dtype: [float32, double, half, bfloat16, int, long, uint32_t, uint8_t]}
  - name: product
    seed: 7
    keep: failed
    op: matmul
    shape: {m: m, n: n, k: 9}
    inputs: {a: {normal: [0, 1]}, b: {formula: i / 7}}
    sweep: {dtype: [f32, f64], together: {params.m: [1, 5], params.n: [7, 1e1]}, launch: [auto, {block: [4, 4]}]}
  - name: subsets
    seed: 7
    keep: failed
    op: subset_sums
    shape: n
    where: n % 2 == 0
    sweep: {params.n: {from: 1, to: 6}}
  - name: table
    seed: 7
    keep: all
    op: square
    dtype: f64
    inputs: {a: {file: table.csv}}
    outputs: {c: c.csv}
    print: 2
  - name: unchecked
    seed: 7
    keep: failed
    op: add
    shape: 4
    verify: off
  - name: pinned
    seed: 7
    keep: failed
    op: add
    shape: 4
    expect: {c: {digest: ffffffffffffffffffffffffffffffff}}
  - name: timed
    seed: 7
    keep: failed
    op: add
    shape: 1000
    verify: sample
    timing: {samples: 5}
