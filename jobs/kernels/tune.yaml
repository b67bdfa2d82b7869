# Searches the tilings of a matmul for the fastest, beside cuBLAS. With no GPU it checks them
# instead: add --set params.n=100 --set tune.budget=5.
jobs:
  - name: sgemm
    kernel: {file: blocked_matmul.cu, name: blocked_matmul, template: [bm, bn, bk, tm, tn]}
    params: {n: 4096, threads: (bm // tm) * (bn // tn)}
    shape: [n, n]
    inputs: {a: {uniform: [-1, 1]}, b: {uniform: [-1, 1]}}
    outputs: [c]
    args: [a, b, c, n]
    launch: {block: threads, grid: [ceil(n / bn), ceil(n / bm)]}
    reference: {op: matmul}
    baseline: {file: blas.cu, name: cublas_sgemm}
    sweep:
      params.bm: [32, 64, 128, 256]
      params.bn: [32, 64, 128, 256]
      params.bk: [8, 16, 32]
      params.tm: [2, 4, 8]
      params.tn: [2, 4, 8]
    where: threads >= 64 and threads <= 1024
    tune: {budget: 100}
