"""What each key of a job file does, and what stands when it is left out."""

import json
import re

import numpy as np
import oracle
import pytest
from job_helpers import WRONG_DIGEST, digests, jobs, listed
from support import ROOT, read_results


def test_the_classic_jobs_give_their_pinned_digests(gridrun, device):
    document = gridrun.json("run", ROOT / "jobs" / "classics.yaml", "--device", device)
    assert document["counts"]["passed"] == document["counts"]["total"] == 11


def test_an_op_and_a_shape_are_enough(gridrun, device):
    gridrun.write("tiny.yaml", jobs("op: add, shape: 5"))
    gridrun("run", "tiny.yaml", "--device", device)
    [folder] = (gridrun.folder / "runs").iterdir()
    assert re.fullmatch(r"tiny-\d{8}-\d{6}", folder.name)
    assert {path.name for path in folder.iterdir()} == {
        *("jobs.yaml", "inputs", "journal", "run.json", "results.jsonl", "run.log", "outputs")
    }
    [result] = read_results(folder)
    want = {"case": "add", "job": "add", "sweep": {}, "dtype": "f32", "seed": 0, "exact": True}
    want |= {"status": "passed", "reason": None, "message": None}
    assert {key: result[key] for key in want} == want
    assert result["device"]["kind"] == device
    assert result["verify"].items() >= {"mode": "full", "checked": 5, "mismatches": 0}.items()
    assert result["kernel_ms"]["samples"] == 1
    assert result["outputs"]["c"]["file"] == "outputs/add/c.npy"
    summary = json.loads((folder / "run.json").read_text())
    assert (summary["format"], summary["name"], summary["state"]) == (1, "tiny", "finished")
    assert summary["command"][1:] == ["run", "tiny.yaml", "--device", device]
    assert summary["created"] <= summary["started"] <= summary["ended"]
    assert all(summary[key] for key in ("version", "commit", "host", "cpu"))


def test_top_level_keys(gridrun):
    top = (
        "version: 1\nname: nightly\ndevice: cpu\nslurm: {time: '00:30:00'}\nx-note: [any, thing]\n"
    )
    document = gridrun.json("run", gridrun.write("job.yaml", top + jobs("op: add, shape: 1")))
    assert (document["name"], document["device"], document["notes"]) == ("nightly", "cpu", [])


def test_the_device_option_wins_over_the_file(gridrun):
    assert gridrun.run("device: gpu:7\n" + jobs("op: add, shape: 1"))["add"]["status"] == "passed"


def test_names_default_to_the_op_and_are_numbered_when_repeated(gridrun):
    text = "defaults: {shape: 1}\n" + jobs(
        "op: add", "op: square", "op: add", "op: add, name: add-2"
    )
    assert list(listed(gridrun, text)) == ["add-1", "square", "add-3", "add-2"]


def test_dtypes_as_numpy_and_c_spell_them(gridrun):
    spellings = {"float32": "f32", "float": "f32", "double": "f64", "FLOAT64": "f64", "int": "i32"}
    spellings |= {"half": "f16", "bfloat16": "bf16", "int64": "i64", "uint32": "u32", "uint8": "u8"}
    cases = listed(gridrun, jobs(*(f"name: {s}, op: add, shape: 1, dtype: {s}" for s in spellings)))
    assert {name: case["dtype"] for name, case in cases.items()} == spellings


@pytest.mark.parametrize(
    ("keys", "shape"),
    [
        ("op: add, inputs: {b: {values: [[1, 2, 3]]}}", [1, 3]),
        ("op: matmul, shape: 3", [3, 3]),
        ("op: matmul, shape: {m: n, n: 2 * n, k: 1}, params: {n: 2}", [2, 4]),
        ("op: matmul, shape: {n: 5}, inputs: {a: {values: [[1, 2, 3]]}}", [1, 5]),
        ("op: subset_sums, shape: 0", [1]),
        ("op: subset_sums, inputs: {profits: {values: [1, 2, 3]}}", [8]),
    ],
)
def test_output_shapes(gridrun, keys, shape):
    assert [case["shape"] for case in listed(gridrun, jobs(keys)).values()] == [shape]


def test_launch_shapes_are_as_given_or_cover_the_output(gridrun, device):
    table = [
        ("50000", "block: 256", [196, 1, 1], [256, 1, 1]),
        ("[40, 100]", "block: 256", [16, 1, 1], [256, 1, 1]),
        ("[40, 100]", "block: [16, 16]", [7, 3, 1], [16, 16, 1]),
        ("[3, 5, 4, 10]", "block: [4, 4, 2]", [3, 1, 8], [4, 4, 2]),
        ("1000", "block: 1, grid: [2, 3], shared: 1024", [2, 3, 1], [1, 1, 1]),
        ("10", "block: 1024, grid: ceil(1000 / 256)", [4, 1, 1], [1024, 1, 1]),
    ]
    text = jobs(*(f"op: square, shape: {shape}, launch: {{{keys}}}" for shape, keys, *_ in table))
    launches = [result["launch"] for result in gridrun.run(text, device=device).values()]
    assert [(got["grid"], got["block"]) for got in launches] == [row[2:] for row in table]
    assert launches[4]["shared"] == 1024


def test_verify_modes(gridrun, device):
    modes = ["full", "sample", "off", "{mode: sample, rtol: 1e-3}", "{atol: 1e-5}"]
    text = jobs(*(f"op: square, shape: 1e6, keep: none, verify: {mode}" for mode in modes))
    full, sample, off, loose_sample, loose = gridrun.run(text, device=device).values()
    assert full["verify"]["checked"] == loose["verify"]["checked"] == 10**6
    assert sample["verify"]["mode"] == loose_sample["verify"]["mode"] == "sample"
    assert 0 < sample["verify"]["checked"] < 10**6
    assert (off["status"], off["verify"]["checked"]) == ("unverified", 0)
    assert off["outputs"] == full["outputs"]


def test_timing_and_soak(gridrun, device):
    keys = ["timing: {samples: 7, cache: warm}", "timing: {samples: 2}", "soak: 50ms"]
    text = jobs(*(f"op: add, shape: 100, timeout: 2h, {key}" for key in keys))
    warm, cold, soaked = gridrun.run(text, device=device).values()
    assert (warm["kernel_ms"]["samples"], warm["cache"], cold["cache"]) == (7, "warm", "cold")
    assert warm["kernel_ms"]["min"] <= warm["kernel_ms"]["median"]
    assert soaked["soak"]["launches"] >= 1


READERS = {
    "npy": np.load,
    "bin": np.fromfile,
    "csv": lambda path: np.loadtxt(path, delimiter=","),
    "txt": lambda path: np.loadtxt(path, usecols=1),
}


@pytest.mark.parametrize("extension", READERS)
def test_numpy_and_gridrun_read_what_is_saved_and_output(gridrun, device, extension):
    common = "op: square, dtype: f64, shape: [3, 5]"
    files = f"inputs: {{a: {{save: x.{extension}}}}}, outputs: {{c: y.{extension}}}"
    first = gridrun.run(jobs(f"{common}, {files}"), "--out", "out", device=device)
    x, y = (
        READERS[extension](gridrun.folder / f"out/outputs/square/{n}.{extension}") for n in "xy"
    )
    assert np.array_equal(x * x, y)
    assert digests(first) == {"square": {"c": oracle.digest(y)}}
    again = jobs(f"{common}, inputs: {{a: {{file: out/outputs/square/x.{extension}}}}}")
    assert digests(gridrun.run(again, device=device)) == digests(first)


def test_keep_chooses_the_files_and_digests_are_always_recorded(gridrun, device):
    common = "op: add, shape: 9, sweep: {keep: [all, failed, none]}"
    text = jobs(f"name: good, {common}", f"name: bad, {common}, {WRONG_DIGEST}")
    results = gridrun.run(text, "--out", "out", device=device, code=1)
    files = {case: result["outputs"]["c"]["file"] for case, result in results.items()}
    kept = {case: gridrun.folder / "out" / file for case, file in files.items() if file}
    assert list(kept) == ["good[keep=all]", "bad[keep=all]", "bad[keep=failed]"]
    assert set(gridrun.folder.glob("out/outputs/*/*")) == set(kept.values())
    want = {"c": oracle.digest(np.load(kept["good[keep=all]"]))}
    assert list(digests(results).values()) == [want] * 6


def test_print_shows_the_first_elements_side_by_side(gridrun, device):
    inputs = "inputs: {a: {formula: i}, b: {constant: 0.5}}"
    gridrun.write("job.yaml", jobs(f"op: add, shape: 9, print: 2, {inputs}"))
    lines = gridrun("run", "job.yaml", "--device", device).stdout.splitlines()
    assert lines[:5] == ["add", "i  a    b    c", "0  0  0.5  0.5", "1  1  0.5  1.5", ""]


def test_a_pinned_digest_passes_or_is_a_mismatch(gridrun, device):
    common = "op: square, dtype: u8, inputs: {a: {values: [3, 20]}}"
    pin = oracle.digest(np.array([9, 144], "u1"))
    text = jobs(
        f"{common}, verify: off, {WRONG_DIGEST}",
        f"{common}, expect: {{c: {{digest: {pin.upper()}}}}}",
    )
    wrong, right = gridrun.run(text, device=device, code=1).values()
    assert (wrong["status"], wrong["reason"], right["status"]) == ("failed", "mismatch", "passed")
    assert pin in wrong["message"]
    assert "the result repeats" in wrong["message"]
