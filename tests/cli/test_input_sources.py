"""Every input source, against definitions that share no code with gridrun."""

import math

import numpy as np
import oracle
import pytest
from job_helpers import generated, jobs
from oracle import FLOATS, STORAGE, stored

SEED = 0x0123456789ABCDEF
COUNT = 300_001
# Both ends, and either side of the places where generators start a batch or a chunk.
PLACES = [*range(40), *range(505, 520), *range(131_065, 131_080), *range(COUNT - 9, COUNT)]


def seeded(gridrun, dtype, source):
    job = f"op: square, dtype: {dtype}, shape: {COUNT}, seed: {SEED}, inputs: {{a: {source}}}"
    return generated(gridrun, jobs(job))["square", "a"]


def test_the_oracle_gives_philoxs_published_vectors():
    ones = oracle.WORD
    assert oracle.philox([0] * 4, [0] * 2) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    assert oracle.philox([ones] * 4, [ones] * 2) == (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)


@pytest.mark.parametrize(
    ("dtype", "lo", "hi"),
    [
        *[(dtype, "-3", "0.7") for dtype in FLOATS],
        # So narrow that many results round to the excluded bound.
        ("f32", "1", "1 + 2**-22"),
        ("f64", "-1 - 2**-51", "-1"),
        ("f16", "-2**-23", "0"),
        ("bf16", "254", "256"),
        ("i32", "-2**31", "2**31"),
        ("i32", "-5", "6"),
        ("i64", "-2**63", "2**63"),
        ("i64", "-7", "10**15"),
        ("u32", "0", "2**32"),
        ("u8", "0", "256"),
        ("i8", "-128", "128"),
        ("i16", "-2**15", "2**15"),
        ("u16", "0", "2**16"),
        ("u64", "0", "2**64"),
        ("bool", "0", "2"),
    ],
)
def test_uniform(gridrun, dtype, lo, hi):
    got = seeded(gridrun, dtype, f"{{uniform: [{lo}, {hi}]}}")
    want = [oracle.uniform(SEED, "a", dtype, i, eval(lo), eval(hi)) for i in PLACES]
    assert oracle.widened(got[PLACES]).tolist() == want


def test_inputs_default_to_uniform_with_seed_0_and_a_stream_for_each_name(gridrun):
    job = f"op: add, shape: [2, 3], sweep: {{dtype: [{', '.join(STORAGE)}]}}"
    arrays = generated(gridrun, jobs(job))
    for dtype in STORAGE:
        for name in "ab":
            hi = 1 if dtype in FLOATS else 2 if dtype == "bool" else 100
            want = stored([oracle.uniform(0, name, dtype, i, 0, hi) for i in range(6)], dtype)
            got = arrays[f"add[dtype={dtype}]", name]
            assert (got.shape, got.dtype, got.tobytes()) == ((2, 3), want.dtype, want.tobytes())


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal(gridrun, dtype):
    got = oracle.widened(seeded(gridrun, dtype, "{normal: [1.5, 0.3]}"))
    assert got[PLACES].tolist() == [oracle.normal(SEED, "a", dtype, i, 1.5, 0.3) for i in PLACES]
    scores = (got - 1.5) / 0.3
    assert [np.mean(scores**k) for k in (1, 2, 3, 4)] == pytest.approx([0, 1, 0, 3], abs=0.06)


def test_the_method_of_normal_is_box_muller():
    for i in range(200):
        u, v = oracle.normal_fractions(1, "a", "f64", i)
        turn = (math.sin if i % 2 else math.cos)(2 * math.pi * (v - 0.5))
        want = math.sqrt(-2 * math.log(1 - u)) * turn
        assert oracle.normal(1, "a", "f64", i, 0, 1) == pytest.approx(want, abs=1e-14)


@pytest.mark.parametrize(
    ("dtype", "source", "first"),
    [
        ("f32", "uniform", [0.09552574, 0.33147013, 0.4190749, 0.83785635]),
        ("f32", "normal", [0.21949692, -0.3906713, -0.54655814, 0.88743514]),
        (
            "f64",
            "normal",
            [-0.47060878277878715, 0.7641177093988571, -0.4287465418558672, 0.31383751479841693],
        ),
    ],
)
def test_the_manuals_vectors(gridrun, dtype, source, first):
    job = f"op: square, dtype: {dtype}, shape: 4, seed: 42, inputs: {{a: {{{source}: [0, 1]}}}}"
    assert generated(gridrun, jobs(job))["square", "a"].tobytes() == stored(first, dtype).tobytes()


@pytest.mark.parametrize(
    ("keys", "source", "dtype", "want"),
    [
        ("shape: 3", "constant: -0.0", "f32", [-0.0] * 3),
        ("shape: 1", "constant: .NaN", "f16", [math.nan]),
        ("shape: 1", "constant: -.inf", "bf16", [-math.inf]),
        ("shape: []", "constant: 255", "u8", 255),
        ("shape: [2, 0]", "constant: 1", "i32", [[], []]),
        ("shape: 1", "constant: 9007199254740993", "i64", [2**53 + 1]),
        ("shape: 1", "constant: 2**64 - 1", "u64", [2**64 - 1]),
        ("shape: 2", "values: [18446744073709551615, 0]", "u64", [2**64 - 1, 0]),
        ("shape: 2", "formula: 2**64 - 1 - i", "u64", [2**64 - 1, 2**64 - 2]),
        ("shape: 2", "formula: 255 * i - 128", "i8", [-128, 127]),
        ("shape: [2, 2]", "formula: i0 >= i1", "bool", [[1, 0], [1, 1]]),
        ("shape: 2", "values: [true, False]", "bool", [1, 0]),
        ("params: {x: 4}", "values: [[1, 2.5], [1e3, x / 8]]", "f64", [[1, 2.5], [1000, 0.5]]),
        ("shape: 2", "values: [010, 1e3]", "i32", [10, 1000]),
        ("shape: 4", "formula: i**3", "u32", [0, 1, 8, 27]),
        ("shape: [2, 1, 2]", "formula: 100 * i0 + 10 * i2 + i", "i32", [[[0, 11]], [[102, 113]]]),
        ("shape: [2, 2]", "formula: i0 == i1", "f32", [[1, 0], [0, 1]]),
        ("shape: 2", "formula: 1 / i", "f32", [math.inf, 1]),
        # Rounding to f32 on the way would give 1.
        ("shape: 1", "formula: 1 + 2**-11 + 2**-40", "f16", [1 + 2**-10]),
    ],
)
def test_written_values(gridrun, keys, source, dtype, want):
    job = f"op: square, dtype: {dtype}, {keys}, inputs: {{a: {{{source}}}}}"
    got, want = generated(gridrun, jobs(job))["square", "a"], stored(want, dtype)
    assert (got.shape, got.dtype, got.tobytes()) == (want.shape, want.dtype, want.tobytes())


MATRIX = np.arange(-6.0, 6).reshape(3, 4) / 4


@pytest.mark.parametrize(
    ("name", "save", "keys", "dtype"),
    [
        ("a.npy", lambda path: np.save(path, MATRIX), "", "f64"),
        ("a.npy", lambda path: np.save(path, np.asfortranarray(MATRIX, ">f2")), "", "f16"),
        ("a.bin", MATRIX.astype("<f4").tofile, "shape: [3, 4]", "f32"),
        ("a.csv", lambda path: np.savetxt(path, MATRIX, delimiter=","), "", "f32"),
        ("a.TSV", lambda path: np.savetxt(path, MATRIX, delimiter="\t"), "dtype: f64", "f64"),
        ("a.txt", lambda path: np.savetxt(path, MATRIX, header="made by NumPy"), "", "f32"),
    ],
)
def test_files_that_numpy_wrote(gridrun, name, save, keys, dtype):
    save(gridrun.folder / name)
    job = f"op: square, inputs: {{a: {{file: {name}}}}}, {keys}"
    got = generated(gridrun, jobs(job))["square", "a"]
    assert (got.dtype, got.tolist()) == (STORAGE[dtype], MATRIX.tolist())


def test_another_dtype_needs_a_cast(gridrun):
    np.save(gridrun.folder / "a.npy", MATRIX)
    job = "op: square, dtype: %s, inputs: {a: {file: a.npy, cast: %s}}"
    for dtype, cast, cause in [("f32", "false", "cast: true"), ("i32", "true", "-1.5")]:
        gridrun.write("job.yaml", jobs(job % (dtype, cast)))
        assert cause in gridrun("check", "job.yaml", code=2).stderr
    got = generated(gridrun, jobs(job % ("f32", "true")))["square", "a"]
    assert (got.dtype, got.tolist()) == (np.float32, MATRIX.tolist())


def test_inputs_depend_on_neither_threads_nor_neighbours_nor_launch(gridrun, device):
    job = "op: add, shape: 700001, seed: 5, keep: none, inputs: {b: {normal: [0, 1]}}"
    one_thread = {**gridrun.environment, "OMP_NUM_THREADS": "1"}
    alone = gridrun.run(jobs(job), env=one_thread)["add"]
    crowd = jobs("op: square, shape: 9", job + ", launch: {grid: 3, block: 7}")
    among = gridrun.run(crowd, device=device)["add"]
    assert (alone["inputs"], alone["outputs"]) == (among["inputs"], among["outputs"])


@pytest.mark.parametrize("command", ["check", "run", "submit --dry-run"])
def test_what_a_table_had_besides_numbers_is_told_once(gridrun, command):
    gridrun.write("a.csv", "mass\n1.5\n")
    job = "op: square, inputs: {a: {file: a.csv}}, sweep: {seed: [1, 2]}"
    gridrun.write("job.yaml", "device: cpu\n" + jobs(job))
    errors = gridrun(*command.split(), "job.yaml").stderr
    assert errors.count("a.csv: skipped the header on line 1") == 1
