# A GPU health check of about two minutes, for a card with 16 GiB or more. Every arithmetic unit
# and a good part of the memory get work whose answer the CPU knows, timed and then under load.
name: nightly
device: all
defaults: {seed: 1, keep: failed, timeout: 60s}
jobs:
  - name: memory-bandwidth
    op: add
    shape: 2**28
    timing: auto
  - name: memory-soak # random bits in all 32 positions, over 12 GiB
    op: add
    dtype: u32
    shape: 3 * 2**28
    inputs: {a: &any-bits {uniform: [0, 2**32]}, b: *any-bits}
    soak: 25s
  - name: elementwise
    op: square
    shape: 2**26 + 1
    sweep: {dtype: [f64, f16, bf16, i64, u8]}
    timing: auto
  - name: subset-sums
    op: subset_sums
    shape: 26
    timing: auto
  - name: matmul
    op: matmul
    shape: 4096
    inputs: &signed {a: {uniform: [-1, 1]}, b: {uniform: [-1, 1]}}
    sweep: {dtype: [f32, f64, tf32, bf16, f16]}
    timing: auto
  - name: tensor-sums # on Hopper, every bit of the tensor cores' f32 sums is compared
    op: matmul
    shape: 4096
    inputs: *signed
    outputs: {c: {dtype: f32}}
    sweep: {dtype: [bf16, f16, f8e4m3, f8e5m2]}
    timing: auto
  - name: tensor-integers
    op: matmul
    dtype: i8
    shape: 4096
    inputs: {a: &any-byte {uniform: [-128, 128]}, b: *any-byte}
    timing: auto
  - name: matmul-odd
    op: matmul
    shape: {m: 2047, n: 2049, k: 2045}
    sweep: {dtype: [f32, i32, bf16]}
    timing: auto
  - name: matmul-soak # full power, on the CUDA cores and on both kinds of tensor core
    op: matmul
    shape: 8192
    inputs: *signed
    sweep: {dtype: [f32, f64, bf16]}
    soak: 20s
