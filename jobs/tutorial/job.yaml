device: cpu
jobs:
  - kernel: {file: row_sums.cu, name: row_sums}
    params: {rows: 8, columns: 1000}
    inputs: {x: {normal: [0, 1], shape: [rows, columns]}}
    outputs: {sums: {shape: rows}}
    args: [x, sums, rows, columns]
    launch: {grid: rows, block: 128}
    reference: {function: row_sums_cpu}
