"""The two promises: what a release printed is still printed, and what it wrote still opens."""

import csv
import io
import json
import shutil

import pytest
from support import ROOT, read_results

RELEASED = ROOT / "tests/released"
ANSWERS = [json.loads(line) for line in (RELEASED / "0.1.0/answers.jsonl").read_text().splitlines()]
# What differs from one run of a case to the next, or from machine to machine.
MEASURED = {"device", "host", "kernel_ms", "rates", "stage_ms", "soak", "telemetry", "cache"}
# Estimates, which follow how gridrun lays out memory.
ESTIMATED = {"device_bytes", "host_bytes"}


@pytest.fixture
def old(gridrun):
    """gridrun in a folder that is laid out as it was for the recording."""
    shutil.copytree(RELEASED / "0.1.0/runs", gridrun.folder / "runs")
    shutil.copytree(RELEASED / "jobs", gridrun.folder / "jobs")
    return gridrun


def assert_kept(released, now, ignored=frozenset(), path=""):
    """Fields may be added, and none removed or changed."""
    if isinstance(released, dict):
        assert isinstance(now, dict), path
        for key in released.keys() - ignored:
            assert key in now, f"{path}/{key}"
            assert_kept(released[key], now[key], ignored, f"{path}/{key}")
    elif isinstance(released, list):
        assert len(now) == len(released), path
        for index, pair in enumerate(zip(released, now, strict=True)):
            assert_kept(*pair, ignored, f"{path}/{index}")
    else:
        assert now == released, path


def released_results(run):
    return {result["case"]: result for result in read_results(RELEASED / "0.1.0/runs" / run)}


def compiles(command):
    return command[0] == "check" and "builtins" not in command[1]


@pytest.mark.parametrize(
    "recorded",
    [
        pytest.param(
            it, id=" ".join(it["command"]), marks=[pytest.mark.nvcc] * compiles(it["command"])
        )
        for it in ANSWERS
        if it["command"] != ["ops"]
    ],
)
def test_a_command_gives_the_released_answer(old, recorded):
    released = recorded["answer"]
    now = old.json(*recorded["command"], code=released.get("exit_code", 0))
    assert_kept(released, now, ESTIMATED)


def test_the_released_ops_take_all_that_they_took(old):
    now = {op["name"]: op for op in old.json("ops")["ops"]}
    for op in next(it for it in ANSWERS if it["command"] == ["ops"])["answer"]["ops"]:
        assert_kept(op, now[op["name"]], {"dtypes"})
        assert set(op["dtypes"]) <= set(now[op["name"]]["dtypes"])


def test_the_csv_keeps_its_columns_and_cells(old):
    released = list(csv.DictReader(io.StringIO((RELEASED / "0.1.0/finished.csv").read_text())))
    now = old("report", "runs/finished", "--csv", "-").stdout
    assert_kept(released, list(csv.DictReader(io.StringIO(now))))


def test_a_released_job_file_gives_the_released_results(old):
    now = old.json("run", "jobs/builtins.yaml", "--device", "cpu", code=1)["results"]
    assert_kept(list(released_results("finished").values()), now, MEASURED)


@pytest.mark.parametrize(("run", "code"), [("killed", 1), ("only", 0), ("stopped", 1)])
def test_a_half_finished_run_can_be_finished(old, run, code):
    before = old.json("status", f"runs/{run}", code=None)["results"]
    after = old.json("resume", f"runs/{run}", code=code)["results"]
    assert any(result["status"] == "not_run" for result in before)
    finished = released_results("finished")
    for earlier, result in zip(before, after, strict=True):
        assert earlier["case"] == result["case"]
        assert earlier["status"] == "not_run" or earlier == result
        assert_kept(finished[result["case"]], result, MEASURED | {"index", "file"})


def test_the_other_shards_of_a_released_run_can_be_worked(old):
    for shard in ("0/3", "2/3"):
        old("work", "runs/shards", "--shard", shard, code=None)
    results = read_results(old.folder / "runs/shards")
    assert_kept(list(released_results("finished").values()), results, MEASURED | {"shard"})


@pytest.mark.gpu
@pytest.mark.parametrize(("run", "whole"), [("own-killed", "own"), ("all", "finished")])
def test_a_half_finished_gpu_run_can_be_finished(old, run, whole):
    finished = released_results(whole)
    for result in old.json("resume", f"runs/{run}", code=1)["results"]:
        ignored = MEASURED | {"file", "launch", "verify", "slot", "kernel"}
        assert_kept(finished[result["case"]], result, ignored)


def test_a_released_run_reproduces(old):
    reproduction = old.json("reproduce", "runs/finished", code=1)
    assert {case["verdict"] for case in reproduction["cases"]} == {"identical"}
    assert reproduction["files"] == []
