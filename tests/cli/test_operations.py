"""Every operation in every dtype against NumPy, through the files that each side writes."""

import random

import numpy as np
import oracle
import pytest
from job_helpers import jobs
from oracle import FLOATS, STORAGE, stored, widened

LAUNCHES = "sweep: {launch: [auto, {block: 96}, {grid: [2, 3], block: [5, 1, 2]}]}"


def awkward_pair(dtype):
    """Every pair of special values, then random bit patterns."""
    if dtype == "bool":
        return np.resize([False, True], 3001), np.resize([False, False, True], 3001)
    if dtype in FLOATS:
        bits, least = FLOATS[dtype]
        largest = (2 - 2.0 ** (1 - bits)) * 2.0 ** (2 - least - bits)
        special = [0, 1, 2.0**least, 2.0 ** (least // 2), 2.0**-bits, largest, np.inf, np.nan]
        special += [-float(value) for value in special]
    else:
        limits = np.iinfo(STORAGE[dtype])
        special = [0, 1, limits.min, limits.min + 1, limits.max - 1, limits.max]
    special = stored(special, dtype)
    generator = np.random.default_rng(1)
    return [
        np.concatenate([head, np.frombuffer(generator.bytes(3001 * head.itemsize), head.dtype)])
        for head in (np.repeat(special, len(special)), np.tile(special, len(special)))
    ]


def run_on_files(gridrun, device, arrays, *entries):
    for name, array in arrays.items():
        np.save(gridrun.folder / f"{name}.npy", array)
    return gridrun.run(jobs(*entries), "--out", "out", device=device).values()


def assert_output(gridrun, result, name, want):
    recorded = result["outputs"][name]
    got = np.load(gridrun.folder / "out" / recorded["file"])
    assert (got.dtype, got.shape) == (want.dtype, want.shape), result["case"]
    assert got.tobytes() == want.tobytes(), result["case"]
    assert (recorded["digest"], recorded["shape"]) == (oracle.digest(want), list(want.shape))


@pytest.mark.parametrize("dtype", STORAGE)
def test_elementwise(gridrun, device, dtype):
    a, b = awkward_pair(dtype)
    value = 0.1 if dtype in FLOATS else {"i8": 100, "bool": 1}.get(dtype, 200)
    results = run_on_files(
        gridrun,
        device,
        {"a": a, "b": b},
        f"op: add, inputs: {{a: {{file: a.npy}}, b: {{file: b.npy}}}}, {LAUNCHES}",
        f"op: add_scalar, params: {{value: {value}}}, inputs: {{a: {{file: a.npy}}}}, {LAUNCHES}",
        f"op: square, inputs: {{a: {{file: a.npy}}}}, {LAUNCHES}",
    )
    x, y, scalar = widened(a), widened(b), widened(stored([value], dtype))
    with np.errstate(all="ignore"):
        want = {"add": x + y, "add_scalar": x + scalar, "square": x * x}
    assert len(results) == 9
    for result in results:
        assert_output(gridrun, result, "c", stored(want[result["job"]], dtype))
        assert result["inputs"]["a"]["digest"] == oracle.digest(a)
        assert (result["exact"], result["verify"]["checked"]) == (True, len(a))


def product_results(gridrun, device, dtype, a, b):
    inputs = "inputs: {a: {file: a.npy}, b: {file: b.npy}}"
    job = f"op: matmul, dtype: {dtype}, {inputs}, {LAUNCHES}"
    results = run_on_files(gridrun, device, {"a": a, "b": b}, job)
    assert len(results) == 3
    return results


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_a_float_product_is_the_chain_of_fused_steps(gridrun, device, dtype):
    generator = np.random.default_rng(2)
    a, b = (stored(generator.normal(size=shape), dtype) for shape in [(5, 37), (37, 7)])
    a[1] *= 2.0 ** (FLOATS[dtype][1] + 10)
    a[2] = -0.0
    want = np.zeros((5, 7))
    for i, j, k in np.ndindex(5, 7, 37):
        want[i, j] = oracle.fma(float(a[i, k]), float(b[k, j]), want[i, j], dtype)
    a[4, 3], want[4] = -np.nan, np.nan
    for result in product_results(gridrun, device, dtype, a, b):
        assert_output(gridrun, result, "c", stored(want, dtype))
        assert result["exact"]


def test_an_integer_product_wraps(gridrun, device):
    generator = np.random.default_rng(3)
    a, b = (generator.integers(-(2**31), 2**31, shape, "i4") for shape in [(33, 70), (70, 31)])
    for result in product_results(gridrun, device, "i32", a, b):
        assert_output(gridrun, result, "c", a @ b)


@pytest.mark.parametrize(("dtype", "storage"), [("f16", "f16"), ("bf16", "bf16"), ("tf32", "f32")])
def test_a_tensor_product_of_small_integers_is_rounded_once(gridrun, device, dtype, storage):
    generator = np.random.default_rng(4)
    a, b = (generator.integers(-20, 20, shape) for shape in [(33, 70), (70, 31)])
    for result in product_results(gridrun, device, dtype, stored(a, storage), stored(b, storage)):
        assert_output(gridrun, result, "c", stored(a @ b, storage))
        assert not result["exact"]


@pytest.mark.parametrize("dtype", ["f32", "f64", "i32", "i64"])
def test_subset_sums_add_in_item_order(gridrun, device, dtype):
    generator = np.random.default_rng(5)
    scale = 1 if dtype in FLOATS else np.iinfo(STORAGE[dtype]).max
    items = {name: stored(generator.random(11) * scale, dtype) for name in ("weights", "profits")}
    inputs = "inputs: {weights: {file: weights.npy}, profits: {file: profits.npy}}"
    results = run_on_files(gridrun, device, items, f"op: subset_sums, {inputs}, {LAUNCHES}")
    assert len(results) == 3
    for name, output in [("weights", "total_weight"), ("profits", "total_profit")]:
        want = np.zeros(1, STORAGE[dtype])
        for item in items[name]:
            want = np.stack([want, want + item], axis=1).ravel()
        for result in results:
            assert_output(gridrun, result, output, want)


def test_awkward_shapes_under_random_launches(gridrun, device):
    generator = random.Random(6)

    def sizes(most):
        return [generator.randint(1, most) for _ in range(generator.randint(1, 3))]

    launches = [{"block": sizes(10)} for _ in range(3)]
    launches += [{"block": sizes(10), "grid": sizes(5)} for _ in range(3)]
    shapes = [0, 1, 31, 33, 1000, [], [3, 0], [7, 45], [2, 3, 5, 7]]
    products = [dict(zip("mnk", s, strict=True)) for s in [(0, 3, 2), (2, 3, 0), (1, 33, 31)]]
    common = "dtype: i32, inputs: {a: {formula: i}, b: {constant: 2}}"
    results = run_on_files(
        gridrun,
        device,
        {},
        f"op: add, {common}, sweep: {{shape: {shapes}, launch: {['auto', *launches]}}}",
        f"op: matmul, {common}, sweep: {{shape: {products}, launch: {['auto', *launches]}}}",
    )
    assert len(results) == 12 * 7
    for result in results:
        a_shape, b_shape = (result["inputs"][name]["shape"] for name in "ab")
        a = np.arange(np.prod(a_shape, dtype=int), dtype="i4").reshape(a_shape)
        b = np.full(b_shape, 2, "i4")
        assert_output(gridrun, result, "c", np.array(a + b if result["job"] == "add" else a @ b))
