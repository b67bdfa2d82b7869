"""Faults that are easily passed must fail, and the same kernels without them must pass."""

import pytest
from support import ROOT

KERNELS = ROOT / "tests/cli/kernels"

pytestmark = pytest.mark.nvcc


def run(gridrun, device, file, *options, code=0):
    return gridrun.json("run", KERNELS / file, "--device", device, *options, code=code)["results"]


def test_each_bug_fails_for_its_own_reason_and_each_twin_passes(gridrun, device):
    results = run(gridrun, device, "twins.yaml", code=1)
    assert {r["status"] for r in results if not r["sweep"]["params.bug"]} == {"passed"}
    wanted = {
        "descend": ({"unwritten"}, "were left as they were"),
        "nudge": ({"mismatch"}, "'value'"),
        "pad": ({"mismatch"}, "3584 of 4096"),
        "share_out": ({"unstable"}, "timed launch 1"),
        "tally": ({"mismatch"}, "reads shared memory that it has not written"),
        "difference": ({"out_of_bounds"}, "reads before the start of 'x'"),
        "copy": ({"out_of_bounds", "fault"}, ""),
        "accumulate": ({"mismatch", "unwritten"}, "reads 'y' before it writes it"),
    }
    if device == "cpu":  # which names the line, and does not time
        wanted["share_out"] = ({None}, "")
        wanted["tally"] = wanted["accumulate"] = ({"uninitialized"}, "twins.cu:")
        wanted["difference"] = wanted["copy"] = ({"out_of_bounds"}, "twins.cu:")
    for result in (r for r in results if r["sweep"]["params.bug"]):
        reasons, text = wanted[result["job"]]
        assert result["reason"] in reasons, result["case"]
        assert text in (result["message"] or "")
        assert result["job"] != "copy" or "'x'" not in result["message"]


def test_each_case_starts_with_fresh_device_variables(gridrun, device):
    job = f"""
        jobs:
          - kernel: {{file: {KERNELS / "twins.cu"}, name: count_launch}}
            dtype: i32
            shape: 1
            args: [y]
            launch: {{block: 1}}
            expect: {{y: {{formula: 41}}}}
            sweep: {{seed: [1, 2, 3]}}
    """
    assert len(gridrun.run(job, device=device)) == 3


@pytest.mark.unsanitized
def test_right_kernels_pass_on_100_seeds(gridrun, device):
    results = run(gridrun, device, "sound.yaml", "--set", "params.seeds=100")
    assert [result["status"] for result in results] == ["passed"] * 400


@pytest.mark.gpu
def test_right_kernels_pass_their_timing_and_soak(gridrun):
    repeats = ["--set", "timing={samples: 20}", "--set", "soak=0.2"]
    results = run(gridrun, "gpu", "sound.yaml", *repeats)
    assert all(result["verify"]["launches"] > 22 for result in results)
