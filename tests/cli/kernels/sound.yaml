defaults:
  kernel: {file: sound.cu}
  launch: {block: 256}
  keep: none
  params: {seeds: 1}
  sweep: {seed: {from: 1, to: seeds}}
jobs:
  - name: steep-softmax
    kernel: {file: ../../../jobs/kernels/softmax.cu, name: softmax}
    shape: [16, 500]
    inputs: {x: {normal: [0, 30]}}
    outputs: {y: y.npy, log_sum: {shape: 16}}
    args: [x, y, log_sum, 500]
    launch: {grid: 16, block: 32}
    reference: {function: softmax_cpu, args: [x, y, log_sum, 16, 500]}
  - name: layer-norm
    kernel: {name: layer_norm}
    shape: [16, 256]
    inputs: {x: {normal: [1, 3]}}
    outputs: [y]
    args: [x, y]
    reference: {function: layer_norm_cpu, args: [x, y, 16]}
  - name: gelu
    kernel: {name: gelu}
    dtype: bf16
    shape: 4096
    inputs: {x: {normal: [0, 2]}}
    args: [x, y]
    expect: {y: {formula: x * (1 + erf(x / sqrt(2))) / 2}}
  - name: atomic-sum
    kernel: {name: atomic_sum}
    inputs: {x: {uniform: [0, 1], shape: 2048}, total: {constant: 0, shape: 1}}
    outputs: [total]
    args: [x, total]
    launch: {grid: 8}
    reference: {function: atomic_sum_cpu, args: [x, total, 2048]}
