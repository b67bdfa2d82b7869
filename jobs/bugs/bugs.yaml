# The classic mistakes. One run gives each case the verdict listed here.
x-verdicts:
  no-bounds-check: out_of_bounds
  off-by-one[params.n=64]: passed
  off-by-one[params.n=65]: out_of_bounds
  grid-rounded-down: unwritten
  wrong-row-stride: mismatch
  wrong-block-width: unwritten
  null-pointer: fault
  missing-sync: unstable
  outlasts-timeout: timeout
  writes-input: input_modified
  stray-read: passed # out_of_bounds with --sanitize: guard zones see only writes
x-verdicts-on-the-cpu: # where they differ; each names its line
  missing-sync: race
  stray-read: out_of_bounds

jobs:
  - name: no-bounds-check
    kernel: {file: no_bounds_check.cu, name: bump}
    shape: [40, 100]
    inputs: {data: {constant: 0}}
    args: [data, 100]
    launch: {block: [16, 16]}
    expect: {data: {formula: data + 123}}

  - name: off-by-one
    kernel: {file: off_by_one.cu, name: matrix_sum}
    sweep: {params.n: [64, 65]}
    shape: [n, n]
    inputs: [a, b]
    outputs: [c]
    args: [a, b, c, n]
    launch: {block: [32, 32]}
    reference: {op: add}

  - name: grid-rounded-down
    kernel: {file: scale.cu, name: scale}
    params: {n: 1000}
    shape: n
    inputs: [x]
    args: [x, y, n]
    launch: {block: 256, grid: n // 256}
    expect: {y: {formula: 2 * x}}

  - name: wrong-row-stride
    kernel: {file: wrong_stride.cu, name: negate}
    params: {rows: 40, columns: 100}
    shape: [rows, columns]
    inputs: [matrix]
    args: [matrix, out, rows, columns]
    launch: {block: [16, 16]}
    expect: {out: {formula: -matrix}}

  - name: wrong-block-width
    kernel: {file: wrong_block_width.cu, name: increment}
    dtype: i32
    params: {n: 4096}
    shape: n
    inputs: [x]
    args: [x, y, n]
    launch: {block: 256}
    expect: {y: {formula: x + 1}}

  - name: null-pointer
    kernel: {file: null_pointer.cu, name: add_bias}
    shape: 1000
    inputs: [x]
    args: [x, null, y, 1000]
    launch: {block: 256}
    expect: {y: {formula: x}}

  - name: missing-sync
    kernel: {file: missing_sync.cu, name: reverse_blocks}
    dtype: i32
    shape: [1024, 1024]
    inputs: {x: {formula: i}}
    args: [x, y]
    launch: {block: 1024}
    expect: {y: {formula: "x[i0, 1023 - i1]"}}

  - name: outlasts-timeout
    kernel: {file: waits_in_vain.cu, name: wait_for_flag}
    dtype: i32
    shape: 1
    inputs: {flag: {constant: 0}}
    args: [flag, done]
    launch: {block: 1}
    timeout: 0.5s
    expect: {done: {formula: 1}}

  - name: writes-input
    kernel: {file: writes_input.cu, name: square}
    shape: 1000
    inputs: {x: {uniform: [2, 3]}}
    outputs: [y]
    args: [x, y, 1000]
    launch: {block: 256}
    reference: {op: square}

  - name: stray-read
    kernel: {file: stray_read.cu, name: rectify}
    shape: 1000
    inputs: {x: {uniform: [-1, 1]}}
    args: [x, y, 1000]
    launch: {block: 256}
    expect: {y: {formula: "max(x, 0)"}}
