# Frozen by gridrun, with defaults and overrides applied.
version: 1
name: builtins
device: cpu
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
  - name: subsets
    seed: 7
    keep: failed
    op: subset_sums
    shape: n
    where: n % 2 == 0
    sweep: {params.n: {from: 1, to: 6}}
