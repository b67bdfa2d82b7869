# Values whose spelling in a case's id must never change, whatever dtypes and words are added.
jobs:
  - name: defines
    kernel: {file: scale.cu, name: scale, template: [float]}
    shape: 4
    inputs: [x]
    args: [x, y, 4, 3]
    launch: {block: 4}
    expect: {y: {formula: 3 * x}}
    where: "true"
    sweep: {kernel.defines.dtype: [int8_t, uint8_t]}
  - name: numbers
    op: add_scalar
    shape: 4
    sweep: {params.value: [1e3, 0x10, 0.5, -0.0, 2**20, 1_000_001, 1 / 3, inf]}
  - name: words
    op: ADD
    shape: 4
    sweep:
      verify: [FULL, {mode: Sample, atol: 1e-3}]
      shape: [4, [2, 2]]
      inputs.a: [{uniform: [0, 2]}, {constant: 1}]
  - {op: square, shape: n, sweep: {params.n: {from: 1, to: 9, times: 3}, seed: {from: 2, to: 0, step: -2}}}
  - {op: square, shape: 1}
  - {name: "odd name [1]", op: square, shape: 1}
