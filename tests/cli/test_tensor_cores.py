"""fp8, i8, f16x3 and split_k, against the manual's definitions written out in exact fractions."""

import math
from fractions import Fraction

import numpy as np
import oracle
import pytest
from job_helpers import jobs, refusal

M, N, K = 3, 16, 300


def exponent(value, lowest):
    return max(math.frexp(value)[1] - 1, lowest)


def cut(value, power):
    return int(value / Fraction(2) ** power) * Fraction(2) ** power


def chain(a, b, lowest, group, aligned, kept):
    """One chain from zero. `lowest` is the exponent of the format's subnormals."""
    total = Fraction(0)
    for first in range(0, len(a), group):
        pairs = zip(a[first : first + group], b[first : first + group], strict=True)
        terms = [
            (Fraction(x) * Fraction(y), exponent(x, lowest) + exponent(y, lowest))
            for x, y in pairs
            if x and y
        ]
        terms += [(total, exponent(total, -126))] if total else []
        top = max((power for _, power in terms), default=0)
        total = sum(cut(value, top - aligned) for value, _ in terms)
        total = cut(total, exponent(total, -126) - kept)
    return np.float32(total)


def added(sums):
    return sum(sums, np.float32(0))


def fp8_element(lowest):
    def element(a, b, ranges):
        def whole(begin, end):
            starts = range(begin, end, 128)
            return added(chain(a[i : i + 128], b[i : i + 128], lowest, 32, 13, 13) for i in starts)

        return added(whole(*one) for one in ranges)

    return element


def split(line):
    shift = 14 - exponent(max(map(abs, line)), -149)
    scaled = np.array(line + [0] * (-len(line) % 32)) * 2.0**shift
    high = scaled.astype(np.float16)
    return shift, high.tolist(), (scaled - high).astype(np.float16).tolist()


def f16x3_element(a, b, ranges):
    (a_shift, a_high, a_low), (b_shift, b_high, b_low) = split(a), split(b)

    def stretch(i):
        left = a_low[i : i + 32] + a_high[i : i + 32] * 2
        right = b_high[i : i + 32] + b_low[i : i + 32] + b_high[i : i + 32]
        return chain(left, right, -14, 16, 25, 23)

    sums = (added(map(stretch, range(begin, end, 32))) for begin, end in ranges)
    return added(np.ldexp(one, -a_shift - b_shift) for one in sums)


def drawn(bits, lowest):
    """a and b, with that many significant bits, and no exponent below `lowest`."""
    generator = np.random.default_rng(5)
    values = [generator.normal(size=shape) for shape in [(M, K), (K, N)]]
    units = [2.0 ** (np.maximum(np.frexp(one)[1] - 1, lowest) - bits + 1) for one in values]
    return [np.round(one / unit) * unit for one, unit in zip(values, units, strict=True)]


def product(gridrun, device, keys, a, b):
    inputs = f"inputs: {{a: {{values: {a.tolist()}}}, b: {{values: {b.tolist()}}}}}"
    text = jobs(f"op: matmul, {keys}, {inputs}")
    result = gridrun.run(text, "--out", "out", device=device)["matmul"]
    return result, np.load(gridrun.folder / "out" / result["outputs"]["c"]["file"])


@pytest.mark.parametrize("ranges", [[(0, K)], [(0, 256), (256, K)]], ids=["whole", "split"])
@pytest.mark.parametrize(
    ("dtype", "bits", "lowest", "element"),
    [
        ("f8e4m3", 4, -6, fp8_element(-6)),
        ("f8e5m2", 3, -14, fp8_element(-14)),
        ("f16x3", 24, -126, f16x3_element),
    ],
)
def test_the_sums_are_the_manuals(gridrun, device, dtype, bits, lowest, element, ranges):
    a, b = drawn(bits, lowest)
    keys = f"dtype: {dtype}, outputs: {{c: {{dtype: f32}}}}, params: {{split_k: {len(ranges)}}}"
    result, got = product(gridrun, device, keys, a, b)
    assert (result["verify"]["rule"], result["exact"]) == ("bits", False)
    if device == "gpu" and "model" not in result["verify"]["outputs"]["c"]:
        pytest.skip("this GPU follows the fma chain")
    want = [[element(row, column, ranges) for column in b.T.tolist()] for row in a.tolist()]
    assert got.tobytes() == np.array(want, np.float32).tobytes()


def test_an_fp8_product_is_rounded_to_bf16(gridrun, device):
    a, b = (np.round(2 * one) for one in drawn(3, 0))
    result, got = product(gridrun, device, "dtype: f8e4m3", a, b)
    assert result["outputs"]["c"]["dtype"] == "bf16"
    assert got.tobytes() == oracle.stored(a @ b, "bf16").tobytes()


@pytest.mark.parametrize("launch", ["auto", "{block: 64}"])
def test_an_i8_product_is_exact_in_i32(gridrun, device, launch):
    generator = np.random.default_rng(6)
    a, b = (generator.integers(-128, 128, shape, "i4") for shape in [(M, K), (K, N)])
    result, got = product(gridrun, device, f"dtype: i8, launch: {launch}", a, b)
    assert result["exact"]
    assert (got.dtype, got.tolist()) == (np.int32, (a @ b).tolist())


OWN = (
    "kernel: {file: mma.cu, name: product}, args: [a, b, c, 16, 8, k], launch: {block: 32, grid: 1}"
)
OWN += ", params: {k: 2048}, shape: {m: 16, n: 8, k: k}, inputs: {a: &a {normal: [0, 1]}, b: *a}"
MMA = """
    #include <cuda_fp16.h>
    __device__ unsigned pair(__half low, __half high) {
      return __half_as_ushort(low) | unsigned{__half_as_ushort(high)} << 16;
    }
    __global__ void product(const __half* a, const __half* b, float* c, int m, int n, int k) {
      const int row = threadIdx.x / 4, at = threadIdx.x % 4 * 2;
      float d[4] = {};
      for (int step = 0; step < k; step += 16) {
        const int first = (FALLING ? k - 16 - step : step) + at;
        const __half* x = a + row * k + first;
        const __half* y = b + first * n + row;
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
            " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
            : "r"(pair(x[0], x[1])), "r"(pair(x[8 * k], x[8 * k + 1])), "r"(pair(x[8], x[9])),
              "r"(pair(x[8 * k + 8], x[8 * k + 9])), "r"(pair(y[0], y[n])),
              "r"(pair(y[8 * n], y[9 * n])));
      }
      for (int i = 0; i < 4; ++i) c[(row + i / 2 * 8) * n + at + i % 2] = d[i];
    }
"""


def own_job(name, reference, falling=0, dtype="f16", output="f32"):
    kernel = OWN.replace("name: product", f"name: product, defines: {{FALLING: {falling}}}")
    outputs = f"outputs: {{c: {{dtype: {output}}}}}"
    return f"name: {name}, {kernel}, dtype: {dtype}, {outputs}, reference: {{{reference}}}"


@pytest.mark.nvcc
@pytest.mark.unsanitized
def test_a_kernel_that_states_the_tensor_order_is_held_to_it(gridrun, device):
    gridrun.write("mma.cu", MMA)
    text = jobs(
        own_job("rising", "op: matmul, order: tensor"),
        own_job("falling", "op: matmul, order: tensor", falling=1),
        own_job("unstated", "op: matmul", falling=1),
    )
    results = gridrun.run(text, device=device, code=None)
    assert (results["unstated"]["status"], results["unstated"]["verify"]["rule"]) == (
        "passed",
        "bound",
    )
    assert results["rising"]["status"] == "passed"
    if device == "cpu" or results["rising"]["verify"]["rule"] == "bits":
        assert results["rising"]["verify"]["outputs"]["c"]["model"] == "Hopper"
        assert "from what Hopper's tensor cores give" in results["falling"]["message"]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("op: matmul, shape: 4, params: {split_k: 0}", "split_k must be at least 1"),
        ("op: matmul, shape: 4, params: {split_k: 1.5}", "split_k must be a whole number"),
        ("op: matmul, shape: 4, params: {split_k: many}", "unknown name 'many'"),
        ("op: matmul, shape: 4, outputs: {c: {dtype: f16}}", "gives 'c' as f32, not as f16"),
        (
            "op: matmul, shape: 4, dtype: f8e5m2, outputs: {c: {dtype: f16}}",
            "matmul in f8e5m2 gives 'c' as bf16 or f32, not as f16",
        ),
        ("op: add, shape: 4, dtype: f16, outputs: {c: {dtype: f32}}", "gives 'c' as f16, not as"),
        (own_job("j", "op: matmul, order: rising"), "unknown order 'rising'"),
        (own_job("j", "op: matmul, order: tensor", dtype="f64", output="f64"), "and these are f64"),
        (own_job("j", "function: f, order: tensor"), "reference is either {op, order},"),
        (own_job("j", "op: matmul", dtype="f8e4m3", output="f16"), "needs 'c' to be bf16"),
    ],
)
def test_a_bad_key_is_refused(gridrun, job, message):
    gridrun.write("mma.cu", MMA)
    assert message in refusal(gridrun, jobs(job))
