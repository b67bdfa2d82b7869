"""Users' CUDA code on the CPU: its verdicts, its findings, and what it cannot run."""

import os
import pty
import re
import select
import signal
import time

import pytest
import yaml
from support import ROOT, wait_until

pytestmark = pytest.mark.nvcc

# One build for each kernel, so there are few of them, and they choose their bug by an argument.
SOURCE = """
    #include <cassert>
    #include <cstdio>
    #include "helper.cuh"
    __device__ int launches;
    __global__ void reverse(const int* x, int* y, int bug) {
      __shared__ int tile[64];
      const int t = threadIdx.x, i = blockIdx.x * 64 + t;
      if (bug != 2 || t != 5) tile[t] = x[i + (bug == 3)];
      if (bug != 1) __syncthreads();
      y[i] = mirrored(tile, t);
      assert(bug != 4 || t != 9);
      while (bug == 5 && *(volatile const int*)x == 0) {}
      for (long n = 0; bug == 6 || (bug == 8 && i == 255); ++n) ((volatile int*)y)[i] = n;
      if (bug == 7) y[i] += launches;
      if (bug == 7) __syncthreads();
      if (bug == 7 && i == 0) printf("launch %d\\n", ++launches);
    }
    __global__ void sample(const int* x, int* y, int) {
      y[threadIdx.x] = tex1Dfetch<int>(x[0], threadIdx.x);
    }
    void want(const int* x, int* y, int) {
      for (int i = 0; i < 64; ++i) y[i] = x[63 - i];
    }
"""


def job(bug, **keys):
    return {
        "name": f"bug {bug}",
        "kernel": {"file": "code/reverse.cu", "name": "reverse"},
        "dtype": "i32",
        "shape": 64,
        "inputs": {"x": {"formula": "i"}},
        "outputs": ["y"],
        "args": ["x", "y", bug],
        "launch": {"block": 64},
        "reference": {"function": "want"},
        **keys,
    }


@pytest.fixture
def write_jobs(gridrun):
    gridrun.write("code/reverse.cu", SOURCE)
    gridrun.write(
        "code/helper.cuh",
        "__device__ int mirrored(const int* tile, int t) {\n  return tile[63 - t];\n}\n",
    )
    return lambda *jobs: gridrun.write("jobs.yaml", yaml.safe_dump({"jobs": list(jobs)}))


@pytest.fixture
def run(gridrun, write_jobs):
    def results(*jobs, code, device="cpu"):
        return gridrun.json("run", write_jobs(*jobs), "--device", device, code=code)["results"]

    return results


def places(result):
    return [(it["kind"], it["severity"], it["file"], it["line"]) for it in result["findings"]]


def test_a_right_kernel_passes_with_no_time(run):
    (result,) = run(job(0, timing="auto"), code=0)
    assert (result["status"], result["emulated"], result["kernel_ms"]) == ("passed", True, None)
    assert "findings" not in result
    assert any("timing" in warning for warning in result["warnings"])


def test_each_kind_of_bug_is_named_at_its_line(run):
    results = run(*map(job, range(1, 6)), code=1)
    assert [result["reason"] for result in results] == [
        "race",
        "uninitialized",
        "out_of_bounds",
        "fault",
        "deadlock",
    ]
    race, unset, stray, assertion, deadlock = results
    assert places(race)[0] == ("race", "error", "helper.cuh", 2)
    assert race["findings"][0]["other"] == {"file": "reverse.cu", "line": 8}
    assert places(unset) == [("uninitialized", "error", "helper.cuh", 2)]
    assert "shared 'tile'[5]" in unset["message"]
    assert places(stray) == [("out_of_bounds", "error", "reverse.cu", 8)]
    assert "'x'[64] is past the end" in stray["message"]
    assert "thread 63 reads" in stray["message"]
    assert places(assertion) == [("fault", "error", "reverse.cu", 11)]
    assert "t != 9" in assertion["message"]
    assert places(deadlock) == [("deadlock", "error", "reverse.cu", 12)]


def test_the_terminal_and_the_page_show_both_lines_of_a_race(gridrun, write_jobs):
    shown = gridrun("run", write_jobs(job(1)), "--device", "cpu", "--out", "run", code=1).stdout
    gridrun("report", "run", "--html", "page.html", code=None)
    page = (gridrun.folder / "page.html").read_text()
    for text in (shown, page):
        assert "return tile[63 - t];" in text
        assert "reverse.cu:8" in text


def test_allow_makes_warnings_of_a_kind_or_a_line(gridrun, run, write_jobs):
    unchecked = {"verify": "off"}
    by_kind, by_line, elsewhere = run(
        job(1, name="kind", allow=["race"], **unchecked),
        job(3, name="line", allow=["reverse.cu:8"], **unchecked),
        job(3, name="elsewhere", allow=["verse.cu:8", "reverse.cu:80", "race"], **unchecked),
        code=1,
    )
    assert (by_kind["status"], by_line["status"]) == ("unverified", "unverified")
    assert places(by_line) == [("out_of_bounds", "warning", "reverse.cu", 8)]
    assert by_line["warnings"][0].startswith("out_of_bounds: 'x'[64]")
    assert elsewhere["reason"] == "out_of_bounds"
    refusal = gridrun("check", write_jobs(job(0, allow=["rase"])), code=2).stderr
    assert "did you mean 'race'" in refusal


def test_each_case_starts_with_fresh_variables_and_prints_to_the_log(gridrun, write_jobs):
    path = write_jobs(job(7), job(7, name="again"))
    gridrun("run", path, "--device", "cpu", "--out", "run")
    logs = "".join(log.read_text() for log in (gridrun.folder / "run").rglob("*.log"))
    assert logs.count("launch 1\n") == 2


def test_what_cannot_run_is_named_by_run_and_by_check(gridrun, run, write_jobs):
    textured = job(0, kernel={"file": "code/reverse.cu", "name": "sample"})
    (result,) = run(textured, code=3)
    assert result["status"] == "not_run"
    assert "reverse.cu:19: the instruction 'tex." in result["message"]
    assert result["message"] in gridrun("check", "jobs.yaml", "--device", "cpu", code=2).stderr
    gridrun("check", write_jobs(job(0)), "--device", "cpu")


def test_a_slow_case_is_not_run_and_ctrl_c_ends_one(gridrun, run, write_jobs):
    (result,) = run(job(6, timeout="0.2s"), code=3)
    assert result["status"] == "not_run"
    assert "try a smaller shape" in result["message"]
    with gridrun.start("run", write_jobs(job(6)), "--device", "cpu", "--out", "run") as process:
        logs = gridrun.folder / "run"
        wait_until(lambda: any("launch grid" in log.read_text() for log in logs.rglob("*.log")))
        time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130


def test_a_terminal_shows_how_far_a_long_launch_is(gridrun, write_jobs):
    path = write_jobs(job(8, shape=256))
    terminal, far_end = pty.openpty()
    shown = b""

    def share():
        nonlocal shown
        while select.select([terminal], [], [], 0)[0]:
            shown += os.read(terminal, 4096)
        return re.search(rb"\r\[0/1\] \d+ s bug 8, 75% of its blocks", shown)

    with gridrun.start("run", path, "--device", "cpu", stderr=far_end) as process:
        try:
            assert wait_until(share)
        finally:
            process.send_signal(signal.SIGINT)
    os.close(terminal)
    os.close(far_end)


@pytest.mark.unsanitized
def test_cub_sorts_scans_and_reduces_and_its_reused_storage_races(gridrun):
    right, racy = gridrun.json(
        "run", ROOT / "tests/cli/kernels/cub.yaml", "--device", "cpu", code=1
    )["results"]
    assert (right["status"], right.get("findings")) == ("passed", None)
    assert racy["reason"] == "race"
    assert "Sort(storage.sort).Sort(values);" in racy["message"]
    assert "Scan(storage.scan).InclusiveSum(values, values);" in racy["message"]


def test_the_cpu_is_no_reference_for_itself(run):
    itself = {"reference": {"device": "cpu"}}
    right, racy = run(job(0, **itself), job(1, **itself), code=1)
    assert (right["status"], racy["reason"]) == ("unverified", "race")


@pytest.mark.gpu
def test_the_cpu_as_a_reference_checks_a_gpu_and_names_its_race(run):
    itself = {"reference": {"device": "cpu"}}
    right, racy = run(job(0, **itself), job(1, **itself), code=1, device="gpu")
    assert (right["status"], right["verify"]["rule"]) == ("passed", "bits")
    assert "cannot show a wrong formula" in right["warnings"][0]
    assert places(racy)[0] == ("race", "error", "helper.cuh", 2)


@pytest.mark.unsanitized
def test_every_example_bug_is_caught(gridrun):
    path = ROOT / "jobs/bugs/bugs.yaml"
    results = gridrun.json("run", path, "--device", "cpu", code=1)["results"]
    listed = yaml.safe_load(path.read_text())
    assert {result["case"]: result["reason"] or result["status"] for result in results} == {
        **listed["x-verdicts"],
        **listed["x-verdicts-on-the-cpu"],
    }
