"""Files that the real libraries wrote, the narrow dtypes in them, and the keys that read them."""

import json
import shutil
import subprocess

import numpy as np
import oracle
import pytest
from job_helpers import generated, jobs, listed, refusal
from oracle import STORAGE
from support import ROOT, read_results, wait_until

LIBRARY_FILES = ROOT / "tests/cli/library_files"
RAMP = np.arange(6).reshape(2, 3)
FP8 = ["f8e4m3", "f8e5m2"]


@pytest.fixture(autouse=True)
def _library_files(gridrun):
    shutil.copytree(LIBRARY_FILES, gridrun.folder, dirs_exist_ok=True)


def square(source, keys=""):
    return f"op: square, inputs: {{a: {{{source}}}}}, {keys}"


def read(gridrun, source, keys=""):
    shutil.rmtree(gridrun.folder / "inputs", ignore_errors=True)
    return generated(gridrun, jobs(square(source, keys)))["square", "a"]


def from_ml_dtypes(dtype, what):
    return np.load(LIBRARY_FILES / "fp8_results.npz")[f"{dtype}_{what}"]


def assert_same_fp8(got, want, dtype):
    """gridrun stores every NaN as the positive one."""
    is_nan = np.isnan(from_ml_dtypes(dtype, "values")[want])
    assert np.array_equal(
        got.view("u1"), np.where(is_nan, 0x7F if dtype == "f8e4m3" else 0x7E, want)
    )


@pytest.mark.parametrize("dtype", [*STORAGE, *FP8])
def test_a_safetensors_file_gives_dtype_and_shape(gridrun, dtype):
    source = f"file: ramps.safetensors, tensor: model.{dtype}.weight"
    assert listed(gridrun, jobs(square(source)))["square"]["dtype"] == dtype
    want = RAMP != 0 if dtype == "bool" else RAMP
    assert np.array_equal(read(gridrun, f"{source}, cast: true", "dtype: f64"), want)


def test_tensors_of_no_axes_and_of_no_elements(gridrun):
    assert read(gridrun, "file: ramps.safetensors, tensor: scale").tolist() == 0.5
    assert read(gridrun, "file: ramps.safetensors, tensor: empty").shape == (0, 3)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_in_any_order_and_in_many_chunks(gridrun, device, save):
    big = np.random.default_rng(1).integers(-99, 99, (1100, 1000), "i4")
    arrays = {"c": big, "größe/f": np.asfortranarray(big), "swapped": big.astype(">i4")}
    save(gridrun.folder / "a.npz", **arrays, note="not numbers")
    sweep = f"keep: none, sweep: {{inputs.a.tensor: [{', '.join(arrays)}]}}"
    results = gridrun.run(jobs(square("file: a.npz", sweep)), device=device).values()
    assert [result["inputs"]["a"]["digest"] for result in results] == [oracle.digest(big)] * 3
    save(gridrun.folder / "one.npz", RAMP)
    assert np.array_equal(read(gridrun, "file: one.npz"), RAMP)


def test_a_wrong_tensor_name_suggests_near_ones(gridrun):
    errors = refusal(gridrun, jobs(square("file: ramps.safetensors, tensor: bf16.weight")))
    assert "no tensor 'bf16.weight'; nearest first, it has 'model.bf16.weight'" in errors


@pytest.mark.parametrize(
    ("keys", "right", "wrong"),
    [
        ("file: want.npz, tensor: %s", "squares", "cubes"),
        ("file: want.csv, columns: %s", "squares", "cubes"),
    ],
)
@pytest.mark.nvcc
def test_an_expected_file_takes_the_same_keys(gridrun, device, keys, right, wrong):
    gridrun.write(
        "square.cu", "__global__ void square(float* y) { int i = threadIdx.x; y[i] = i * i; }"
    )
    ramp = np.arange(3, dtype="f4")
    np.savez(gridrun.folder / "want.npz", squares=ramp**2, cubes=ramp**3)
    gridrun.write("want.csv", "squares,cubes\n0,0\n1,1\n4,8\n")
    for name, code in [(right, 0), (wrong, 1)]:
        job = f"""
            jobs:
              - kernel: {{file: square.cu, name: square}}
                shape: 3
                outputs: [y]
                args: [y]
                launch: {{block: 3}}
                expect: {{y: {{{keys % name}}}}}
        """
        gridrun.run(job, device=device, code=code)


@pytest.mark.parametrize("dtype", FP8)
def test_fp8_arithmetic_is_that_of_ml_dtypes(gridrun, device, dtype):
    codes = np.arange(256, dtype="u1")
    codes.repeat(256).tofile(gridrun.folder / "a.bin")
    np.tile(codes, 256).tofile(gridrun.folder / "b.bin")
    launches = "sweep: {launch: [auto, {block: 96}]}"
    text = jobs(
        f"op: add, dtype: {dtype}, inputs: {{a: {{file: a.bin}}, b: {{file: b.bin}}}}, {launches}",
        square(f"file: {dtype}.npy", launches),
    )
    results = gridrun.run(text, "--out", "out", device=device).values()
    assert [result["dtype"] for result in results] == [dtype] * 4
    for result in results:
        want = from_ml_dtypes(dtype, "sums" if result["job"] == "add" else "squares").ravel()
        assert_same_fp8(
            np.load(gridrun.folder / "out" / result["outputs"]["c"]["file"]), want, dtype
        )


@pytest.mark.parametrize("dtype", FP8)
def test_fp8_conversions_are_those_of_ml_dtypes(gridrun, dtype):
    values = from_ml_dtypes(dtype, "values")
    assert np.array_equal(read(gridrun, f"file: {dtype}.npy, cast: true"), values, equal_nan=True)
    np.save(gridrun.folder / "f16.npy", np.arange(2**16, dtype="u2").view("f2"))
    got = read(gridrun, "file: f16.npy, cast: true", f"dtype: {dtype}")
    assert_same_fp8(got, from_ml_dtypes(dtype, "of_f16"), dtype)

    gridrun.run(jobs(square(f"file: {dtype}.npy, save: a.csv")), "--out", "out")
    printed = np.loadtxt(gridrun.folder / "out/outputs/square/a.csv")
    assert np.array_equal(printed, values, equal_nan=True)
    assert (
        listed(gridrun, jobs(square("file: out/outputs/square/c.npy")))["square"]["dtype"] == dtype
    )


@pytest.mark.parametrize("dtype", FP8)
def test_seeded_fp8_is_the_wider_value_rounded_once(gridrun, dtype):
    values = from_ml_dtypes(dtype, "values")
    got = read(gridrun, "uniform: [-3, 1]", f"dtype: {dtype}, shape: 600").view("u1")
    assert values[got].tolist() == [oracle.uniform(0, "a", dtype, i, -3, 1) for i in range(600)]
    got = read(gridrun, "normal: [1, 2]", f"dtype: {dtype}, shape: 600").view("u1")
    assert values[got].tolist() == [oracle.normal(0, "a", dtype, i, 1, 2) for i in range(600)]


@pytest.mark.parametrize("dtype", ["i8", "i16", "u16", "u64", "bool"])
def test_a_cast_file_of_a_dtype_that_the_first_release_lacked_leaves_the_job_f32(gridrun, dtype):
    array = RAMP.astype(STORAGE[dtype])
    np.save(gridrun.folder / "a.npy", array)
    np.save(gridrun.folder / "b.npy", RAMP.astype("i4"))
    got = read(gridrun, "file: a.npy, cast: true")
    assert (got.dtype, got.tolist()) == (np.float32, array.tolist())
    both = "op: add, inputs: {a: {file: a.npy, cast: true}, b: {file: b.npy, cast: true}}"
    assert listed(gridrun, jobs(both))["add"]["dtype"] == "i32"


@pytest.mark.parametrize(
    ("content", "keys", "want"),
    [
        ("1.500;2.250\n", "decimal: point", [1.5, 2.25]),
        ("1,5\n2,5\n", "decimal: ','", [1.5, 2.5]),
        ("1|2\n", "separator: '|'", [1, 2]),
        ("1,5\t2\n", "separator: Tab", [1.5, 2]),
        ("1,5\t2\n", r"separator: '\t'", [1.5, 2]),
        ("0\n5\n6\n", "header: true", [5, 6]),
        ("7\n8\n9\n", "skip: n - 1", [9]),
        ("part,2020,mass\nbolt,1,2\nnut,3,4\n", "columns: [mass, 1]", [[2, 1], [4, 3]]),
        ("bolt,1,2\nnut,3,4\n", "columns: 2", [2, 4]),
    ],
)
def test_a_tables_keys_survive_freezing(gridrun, content, keys, want):
    gridrun.write("t.csv", content)
    gridrun.run(jobs(square(f"file: t.csv, save: a.npy, {keys}", "params: {n: 3}")), "--out", "out")
    assert np.load(gridrun.folder / "out/outputs/square/a.npy").tolist() == want


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("file: t.csv, separator: '5'", "separator must be"),
        ("file: t.csv, separator: ',,'", "separator must be"),
        ("file: t.csv, decimal: ';'", "decimal must be"),
        ("file: t.csv, columns: []", "columns must list"),
        ("file: t.csv, columns: [x], header: false", "needs a header"),
        ("file: t.csv, skip: -1", "skip"),
        ("file: t.csv, tensor: x", "'tensor' is for a file that ends in"),
        ("constant: 1, header: true", "'header' goes with 'file'"),
    ],
)
def test_a_key_that_cannot_apply_is_refused(gridrun, source, cause):
    gridrun.write("t.csv", "x\n1\n")
    assert cause in refusal(gridrun, jobs(square(source, "shape: 1")))


def test_every_command_tells_what_was_skipped(gridrun):
    gridrun.write("a.csv", "mass\n1.5\n")
    gridrun.write("job.yaml", "device: cpu\n" + jobs(square("file: a.csv")))
    note = "a.csv: skipped the header on line 1"
    for command in ["check", "generate --out a", "run --out out"]:
        done = gridrun(*command.split(), "job.yaml", "--json")
        assert note in done.stderr, command
        assert note in json.dumps(json.loads(done.stdout)), command
    assert gridrun.json("status", "out")["notes"] == [note]
    gridrun("report", "out", "--html", "page.html")
    assert note in (gridrun.folder / "page.html").read_text()


def cut(path):
    subprocess.run(["truncate", "-s", "16", path], check=True)


def edit(path):
    with path.open("r+b") as file:
        file.write(b"\1")


@pytest.mark.parametrize("change", [cut, edit])
@pytest.mark.parametrize(("size", "changed"), [(68_000_000, "big.bin"), (64, "out/inputs/big.bin")])
def test_an_input_that_changes_during_the_run_does_not_pass(gridrun, size, changed, change):
    with (gridrun.folder / "big.bin").open("wb") as file:
        file.truncate(size)
    gridrun.write("job.yaml", jobs("op: add, shape: 4, soak: 1s", square("file: big.bin")))
    with gridrun.start("run", "job.yaml", "--device", "cpu", "--out", "out") as run:
        wait_until((gridrun.folder / "out/journal/manifest.json").exists)
        change(gridrun.folder / changed)
        said = "".join(run.communicate())
    assert run.returncode != 0
    assert "big.bin" in said
    assert "square" not in [
        r["case"] for r in read_results(gridrun.folder / "out") if r["status"] == "passed"
    ]
