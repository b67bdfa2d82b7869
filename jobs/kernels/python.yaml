# Kernels that are checked against Python. They need python3 with NumPy.
jobs:
  - name: softmax
    kernel: {file: softmax.cu, name: softmax}
    params: {rows: 33, columns: 100}
    inputs:
      x: {numpy: "rng.standard_t(3, (rows, columns))"} # with outliers, as real logits have
    outputs: {y: y.npy, log_sum: {shape: rows}}
    args: [x, y, log_sum, columns]
    launch: {grid: rows, block: 32}
    reference: {file: references.py, function: softmax}

  - name: quantised
    kernel: {file: quantised.cu, name: quantised_gemv}
    params: {rows: 24, columns: 70}
    inputs:
      weights: {file: ../../data/layer.safetensors, tensor: up.weight, dtype: i8}
      scales: {file: ../../data/layer.safetensors, tensor: up.scale}
      x: {normal: [0, 1], dtype: bf16, shape: columns}
    outputs: {y: {shape: rows}}
    args: [weights, scales, x, y, columns]
    launch: {grid: rows, block: 32}
    expect: {y: {numpy: "scales * (weights.astype(float) @ x)"}}
