"""The example jobs, and runs that move between the GPU and the CPU."""

import shutil

import pytest
from support import ROOT, read_results

FORMAT_1 = ROOT / "tests/cli/format1"


@pytest.mark.parametrize(
    "example",
    [
        pytest.param("quickstart", marks=[pytest.mark.unsanitized, pytest.mark.nvcc]),
        "classics",
        "files",
    ],
)
def test_the_example_jobs_pass(gridrun, device, example):
    run = gridrun.json("run", ROOT / f"jobs/{example}.yaml", "--device", device)
    assert run["counts"]["passed"] == run["counts"]["total"] > 0
    assert {result["device"]["kind"] for result in run["results"]} == {device}


def test_a_format_1_run_from_an_h100_opens_and_reproduces_on_the_cpu(gridrun):
    shutil.copytree(FORMAT_1, gridrun.folder / "old")
    status = gridrun.json("status", "old")
    assert "H100" in status["gpu"]
    assert status["results"] == read_results(FORMAT_1)
    reproduction = gridrun.json("reproduce", "old", "--device", "cpu")
    assert reproduction["files"] == []
    for before, now in zip(status["results"], reproduction["cases"], strict=True):
        assert now["verdict"] == "identical" or not before["exact"]
    assert gridrun.json("resume", "old")["attempts"] == 1


@pytest.mark.gpu
@pytest.mark.parametrize(("first", "second"), [("gpu", "cpu"), ("cpu", "gpu")])
def test_a_run_reproduces_bit_for_bit_on_the_other_device(gridrun, first, second):
    gridrun("run", ROOT / "jobs/classics.yaml", "--device", first, "--out", "first")
    reproduction = gridrun.json("reproduce", "first", "--device", second)
    assert [case["verdict"] for case in reproduction["cases"]] == ["identical"] * 11
    assert "gpu" in [change["what"] for change in reproduction["environment"]]


@pytest.mark.gpu
def test_indices_are_64_bit(gridrun):
    job = """
        jobs:
          - op: add
            dtype: u8
            shape: 2**32 + 1001
            keep: none
            sweep: {launch: [auto, {block: 1024}]}
    """
    tuned, plain = gridrun.run(job, device="gpu").values()
    whole = {"mode": "full", "checked": 2**32 + 1001, "mismatches": 0}
    assert tuned["verify"].items() >= whole.items()
    assert plain["outputs"] == tuned["outputs"]


@pytest.mark.gpu
def test_all_runs_each_case_on_each_gpu(gridrun):
    uuids = [gpu["uuid"] for gpu in gridrun.json("devices")["gpus"]]
    run = gridrun.json("run", ROOT / "jobs/files.yaml", "--device", "all")
    assert [result["device"]["uuid"] for result in run["results"]] == uuids * 3


@pytest.mark.gpu
def test_a_driver_without_a_gpu_is_exit_3_even_for_auto(gridrun):
    job = ROOT / "jobs/files.yaml"
    hidden = {**gridrun.environment, "CUDA_VISIBLE_DEVICES": ""}
    assert "no working GPU" in gridrun("run", job, env=hidden, code=3).stderr
    assert "there is no gpu:99" in gridrun("run", job, "--device", "gpu:99", code=3).stderr


@pytest.mark.gpu
def test_timed_cases_record_the_gpus_state(gridrun):
    result = gridrun.run("jobs: [{op: add, shape: 2**24, timing: auto}]", device="gpu")["add"]
    assert result["kernel_ms"]["samples"] >= 10
    assert result["telemetry"]["sm_clock_mhz"] > 0
    assert result["telemetry"]["throttled"] in (True, False)
