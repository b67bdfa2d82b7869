"""Faults that are easily passed must fail, and the same kernels without them must pass."""

import pytest
from support import ROOT

KERNELS = ROOT / "tests/cli/kernels"

pytestmark = pytest.mark.gpu


def test_each_bug_fails_for_its_own_reason_and_each_twin_passes(gridrun):
    results = gridrun.json("run", KERNELS / "twins.yaml", code=1)["results"]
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
    for result in (r for r in results if r["sweep"]["params.bug"]):
        reasons, text = wanted[result["job"]]
        assert result["reason"] in reasons, result["case"]
        assert text in result["message"]
        assert result["job"] != "copy" or "'x'" not in result["message"]


def test_each_case_starts_with_fresh_device_variables(gridrun):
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
    assert len(gridrun.run(job, device="gpu")) == 3


def test_right_kernels_pass_on_100_seeds(gridrun):
    run = gridrun.json("run", KERNELS / "sound.yaml", "--set", "params.seeds=100")
    assert run["counts"]["passed"] == 400


def test_right_kernels_pass_their_timing_and_soak(gridrun):
    repeats = ["--set", "timing={samples: 20}", "--set", "soak=0.2"]
    results = gridrun.json("run", KERNELS / "sound.yaml", *repeats)["results"]
    assert all(result["verify"]["launches"] > 22 for result in results)
