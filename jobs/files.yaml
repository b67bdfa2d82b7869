# Inputs from the files in data/, and outputs in every format.
jobs:
  - name: celsius-to-kelvin
    op: add_scalar
    dtype: f64
    params: {value: 273.15}
    inputs: {a: {file: ../data/temperatures.csv}}
    outputs: {c: kelvin.csv}
    print: 4
  - name: rotate-points
    op: matmul
    inputs:
      a: {file: ../data/points.npy}
      b: {values: [[0, 1], [-1, 0]], save: quarter-turn.txt}
    outputs: {c: rotated.npy}
  - name: knapsack
    op: subset_sums
    dtype: i32
    inputs:
      weights: {file: ../data/weights.txt}
      profits: {file: ../data/profits.bin}
    outputs: {total_weight: weight.txt, total_profit: profit.bin}
