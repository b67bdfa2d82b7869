# Frozen by gridrun, with defaults and overrides applied.
version: 1
name: format1
device: auto
frozen:
  temperatures.csv: inputs/temperatures.csv
jobs:
  - name: sum
    seed: 7
    op: add
    shape: [3, 11]
    inputs: {a: {uniform: [0, 100], save: a.txt}}
    sweep: {dtype: [f32, f16, bf16, i64, u8]}
  - name: normals
    seed: 7
    op: square
    shape: 33
    inputs: {a: {normal: [1, 3]}}
    launch: {block: 8}
    sweep: {dtype: [f32, f64]}
    outputs: {c: c.bin}
  - name: table
    seed: 7
    op: add_scalar
    dtype: f64
    params: {value: 273.15}
    inputs: {a: {file: temperatures.csv}}
    outputs: {c: kelvin.csv}
  - name: product
    seed: 7
    op: matmul
    shape: {m: n, n: 5, k: 40 * n}
    inputs: {a: {formula: "(i + 1) ** -0.3"}}
    sweep: {dtype: [f32, f64, bf16], params.n: [3, 7]}
    where: n > 3
  - name: subsets
    seed: 7
    op: subset_sums
    shape: 5
    timing: {samples: 3}
    keep: none
