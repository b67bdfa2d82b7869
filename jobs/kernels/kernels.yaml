# Correct kernels, which between them use most of the format. All pass with default tolerances.
jobs:
  - name: saxpy
    kernel: {file: saxpy.cu, name: saxpy}
    params: {n: 1e6, alpha: 2.5}
    shape: n
    inputs: {x: {uniform: [0, 1]}, y: {normal: [0, 1]}}
    outputs: {y: y.npy} # an input too, so updated in place
    args: [n, alpha, x, y]
    launch: {block: 256, grid: ceil(n / 256)}
    expect: {y: {formula: alpha * x + y}}

  - name: saxpy-blocks
    kernel: {file: saxpy.cu, name: saxpy}
    params: {alpha: 2.5}
    shape: n
    inputs: [x, y]
    outputs: [y]
    args: [n, alpha, x, y]
    reference: {function: saxpy_cpu}
    sweep: {params.n: [1000, 2**22 + 1], launch.block: [64, 256, 1024]}
    timing: {samples: 20}
    keep: failed

  - name: reduce
    kernel: {file: reduce.cu, name: sum}
    params: {n: 2**22}
    inputs:
      x: {uniform: [0, 1], shape: n}
      total: {constant: 0, shape: 1} # the kernel adds to it, so it needs a start
    outputs: {total: total.txt}
    args: [x, total, n]
    launch: {grid: 128, block: 256}
    reference: {function: sum_cpu}

  - name: transpose
    kernel: {file: transpose.cu, name: "tiled::transpose", defines: {TILE: tile}}
    params: {rows: 300, columns: 1000}
    sweep: {params.tile: [32, 120]} # the larger needs 57 KiB of shared memory
    inputs: {x: {shape: [rows, columns]}}
    outputs: {y: {shape: [columns, rows]}}
    args: [x, y, rows, columns]
    launch:
      block: [32, 8]
      grid: [ceil(columns / tile), ceil(rows / tile)]
      shared: 4 * tile * (tile + 1)
    expect: {y: {formula: "x[i1, i0]"}}

  - name: convolution
    kernel: {file: convolution.cu, name: convolve, symbols: {filter: weights}}
    params: {height: 270, width: 481}
    shape: [height, width]
    inputs: {image: {uniform: [0, 255]}, weights: {normal: [0, 1], shape: [5, 5]}}
    outputs: [result]
    args: [image, result, height, width]
    launch: {block: [32, 8]}
    reference: {function: convolve_cpu, args: [image, weights, result, height, width]}

  - name: softmax
    kernel: {file: softmax.cu, name: softmax}
    params: {rows: 200, columns: 1001}
    shape: [rows, columns]
    inputs: {x: {normal: [0, 3]}}
    outputs: {y: y.npy, log_sum: {file: log_sum.csv, shape: rows}}
    args: [x, y, log_sum, columns]
    launch: {grid: rows, block: 32}
    reference: {function: softmax_cpu, args: [x, y, log_sum, rows, columns]}

  - name: matmul
    kernel: {file: matmul.cu, name: tiled_matmul, template: [tile, dtype]}
    params: {m: 300, n: 200, k: 500}
    shape: {m: m, n: n, k: k}
    sweep: {dtype: [f32, f64], params.tile: [8, 16, 32]}
    inputs: [a, b]
    outputs: [c]
    args: [a, b, c, m, n, k]
    launch: {block: [tile, tile]}
    reference: {op: matmul}

  # A launcher: a host function that launches what it likes, so the job has no `launch`.
  - name: softmax-steps
    kernel: {file: softmax_steps.cu, name: softmax}
    params: {rows: 67, columns: 301}
    shape: [rows, columns]
    inputs: {x: {normal: [0, 2]}}
    outputs: [y]
    scratch: {maxima: {shape: rows}, sums: {constant: 0, shape: rows}}
    args: [x, y, maxima, sums, rows, columns, stream]
    reference: {function: softmax_cpu}
    work: {flops: 4 * rows * columns}
