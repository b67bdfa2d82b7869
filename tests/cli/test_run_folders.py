"""Reproducing a run from its folder, and folders that are damaged."""

import json
import shutil

import numpy as np
import pytest
from job_helpers import jobs, outcome

JOBS = jobs(
    "op: square, inputs: {a: {file: data/a.csv}}",
    "op: matmul, shape: 40, sweep: {dtype: [f32, i32]}",
)


@pytest.fixture
def folder(gridrun):
    gridrun.write("data/a.csv", "1.5\n2.5\n")
    gridrun.run(JOBS, "--out", "out")
    return gridrun.folder / "out"


@pytest.fixture
def journal(folder):
    [path] = folder.glob("journal/*.jsonl")
    return path


def edit(path, old, new):
    content = path.read_text()
    assert old in content
    path.write_text(content.replace(old, new, 1))


def verdicts(document):
    return [case["verdict"] for case in document["cases"]]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_moved_folder_reproduces_without_the_originals_and_back(gridrun, folder, device):
    moved = folder.rename(gridrun.folder / "moved")
    shutil.rmtree(gridrun.folder / "data")
    (gridrun.folder / "job.yaml").unlink()
    before = snapshot(moved)
    there = gridrun.json("reproduce", "moved", "--device", device, "--out", "there")
    assert (there["reproduced"], verdicts(there)) == (True, ["identical"] * 3)
    assert ("gpu" in [change["what"] for change in there["environment"]]) == (device == "gpu")
    assert snapshot(moved) == before
    shutil.rmtree(moved)
    back = gridrun("reproduce", "there", "--device", "cpu", "--only", "matmul")
    assert back.stdout.endswith("reproduced: 2 identical\n")


@pytest.mark.parametrize(
    ("dtype", "code", "verdict"), [("f32", 1, "different"), ("f16", 0, "verified")]
)
def test_other_bits_are_allowed_only_where_the_case_is_not_exact(gridrun, dtype, code, verdict):
    job = f"op: matmul, shape: 9, dtype: {dtype}, keep: none"
    digest = gridrun.run(jobs(job), "--out", "out")["matmul"]["outputs"]["c"]["digest"]
    [journal] = gridrun.folder.glob("out/journal/*.jsonl")
    edit(journal, digest, "0" * 32)
    assert verdicts(gridrun.json("reproduce", "out", code=code)) == [verdict]


def test_reproduce_lists_what_changed_in_the_environment(gridrun, journal):
    version = gridrun.json("--version")["version"]
    edit(journal, f'"version":"{version}"', '"version":"0.0.1"')
    assert f"version changed: 0.0.1 -> {version}" in gridrun("reproduce", "out").stdout


def test_reproduce_notices_altered_and_missing_outputs(gridrun, folder):
    file = "outputs/square/c.npy"
    np.save(folder / file, np.zeros(2, "f4"))
    assert gridrun.json("reproduce", "out", code=1)["files"] == [
        {"file": file, "problem": "altered"}
    ]
    (folder / file).unlink()
    assert gridrun.json("reproduce", "out")["files"] == [{"file": file, "problem": "missing"}]


@pytest.mark.parametrize("command", ["reproduce", "resume"])
@pytest.mark.parametrize(("file", "old"), [("inputs/a.csv", "1.5"), ("jobs.yaml", "40")])
def test_an_altered_frozen_file_is_refused(gridrun, folder, command, file, old):
    edit(folder / file, old, "7")
    assert f"the frozen file 'out/{file}' was altered" in gridrun(command, "out", code=2).stderr


def large_input(gridrun, size):
    path = gridrun.folder / "large.bin"
    with path.open("wb") as file:
        file.truncate(size)
    return path, jobs("op: square, keep: none, inputs: {a: {file: large.bin}}")


@pytest.mark.parametrize(("size", "options"), [(64 << 20, []), ((64 << 20) + 4, ["--bundle"])])
def test_inputs_are_copied_up_to_64_mib_or_when_bundled(gridrun, folder, size, options):
    path, text = large_input(gridrun, size)
    shutil.rmtree(folder)
    gridrun.run(text, "--out", "out", *options)
    path.unlink()
    assert gridrun.json("reproduce", "out", "--out", "again")["reproduced"]
    for run in ("out", "again"):
        (gridrun.folder / run / "inputs/large.bin").unlink()


def test_a_larger_input_is_pinned_and_found_again_by_its_digest(gridrun):
    path, text = large_input(gridrun, (64 << 20) + 4)
    gridrun.run(text, "--out", "out")
    assert not list(gridrun.folder.glob("out/inputs/*"))
    decoy = gridrun.write("archive/large.bin", "1234")
    moved = path.rename(decoy.with_name("renamed.bin"))
    errors = gridrun("reproduce", "out", code=2).stderr
    assert "is gone" in errors
    assert "--inputs" in errors
    assert gridrun.json("reproduce", "out", "--inputs", "archive")["reproduced"]
    with moved.rename(path).open("r+b") as file:
        file.write(b"x")
    assert "was altered" in gridrun("reproduce", "out", code=2).stderr


@pytest.mark.parametrize("tail", [b"", b"\0" * 100 + b"\n"], ids=["torn", "zeros"])
def test_a_torn_journal_loses_only_its_last_line(gridrun, journal, tail):
    want = [outcome(result) for result in gridrun.json("status", "out")["results"]]
    *whole, last_result, _end = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join(whole) + last_result[:50] + tail)
    killed = gridrun.json("status", "out", code=3)
    assert (killed["state"], killed["counts"]["not_run"]) == ("killed", 1)
    assert verdicts(gridrun.json("reproduce", "out", code=1))[2] == "missing"
    assert [outcome(result) for result in gridrun.json("resume", "out")["results"]] == want


def test_of_two_results_for_a_case_the_failure_wins_until_it_is_rerun(gridrun, journal):
    twin = journal.with_name("0-twin.jsonl")
    shutil.copy(journal, twin)
    edit(twin, '"passed","reason":null,"message":null', '"failed","reason":"fault","message":"x"')
    counts = gridrun.json("status", "out", code=1)["counts"]
    assert (counts["total"], counts["failed"]) == (3, 1)
    assert gridrun.json("resume", "out", "--failed")["counts"]["passed"] == 3


def test_derived_files_are_made_again_from_the_journal(gridrun, folder):
    before = snapshot(folder)
    (folder / "results.jsonl").unlink()
    (folder / "run.json").write_text("{")
    gridrun("resume", "out")
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("journal/*.jsonl", '"job":', '"job"', "line 3: it is not a result"),
        ("journal/*.jsonl", '"passed"', '"fine"', "line 3: its status is unknown"),
        ("journal/*.jsonl", '"index":0', '"index":3', "has no case number 3"),
        ("journal/*.jsonl", '"index":0', '"index":0.5', "line 3: a count is out of range"),
        ("journal/*.jsonl", '"pid"', '"dip"', "line 1: "),
        ("journal/*.jsonl", '"outputs/square', '"../square', "leads out of the folder"),
        ("journal/manifest.json", "{", "", "it is not a manifest"),
        ("journal/manifest.json", '"shards":1', '"shards":0', "do not add up"),
        ("journal/manifest.json", '"cases":3', '"cases":4', "it has 3 cases, and the run had 4"),
        ("journal/manifest.json", '"inputs/a.csv"', '"../data/a.csv"', "leads out of the folder"),
        ("journal/manifest.json", '"nodes":[]', '"nodes":["../../../n"]', "name has a '/'"),
        ("journal/manifest.json", '"format":1', '"format":2', "it needs a newer gridrun"),
        ("run.json", '"format": 1', '"format": 2', "is a run of format 2, and this gridrun reads"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused_untouched(gridrun, folder, file, old, new, message):
    edit(next(folder.glob(file)), old, new)
    before = snapshot(gridrun.folder)
    assert message in gridrun("resume", "out", code=2).stderr
    assert snapshot(gridrun.folder) == before


@pytest.mark.parametrize("command", ["status", "resume", "reproduce"])
@pytest.mark.parametrize("summary", [{"loss": 0.1}, {"format": "parquet"}])
def test_a_foreign_folder_is_refused(gridrun, command, summary):
    gridrun.write("other/run.json", json.dumps(summary))
    assert "'other' is not a run folder" in gridrun(command, "other", code=2).stderr
