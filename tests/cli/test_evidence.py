"""What a pass rests on: its rule, margin and warnings, and passes that must not be given."""

import csv
import json
import shutil
import signal

import pytest
from edited_runs import EditedRuns
from job_helpers import jobs, listed, refusal
from support import wait_until

SUM = "name: sum, op: add, shape: 100"


def test_a_result_names_its_rule_and_margin(gridrun, device):
    results = gridrun.run(
        jobs(SUM, "name: loose, op: add, shape: 100, verify: {rtol: 0.01}"), device=device
    )
    exact, loose = results["sum"]["verify"], results["loose"]["verify"]
    assert (exact["rule"], exact["margin"], exact["launches"]) == ("bits", 0, 1)
    assert (loose["rule"], loose["outputs"]["c"]["rtol"]) == ("tolerance", 0.01)
    assert [result["warnings"] for result in results.values()] == [[], []]


@pytest.mark.parametrize(
    ("job", "warning"),
    [
        ("op: add, shape: 0", "'c' is empty"),
        ("op: add, shape: 100, verify: {atol: 1e30}", "blind for 100%"),
        (
            "op: matmul, dtype: f16, shape: 16, inputs: {a: {constant: 6e4}, b: {constant: 6e4}}",
            "nothing finite was compared",
        ),
    ],
)
def test_a_pass_that_proves_little_is_shown_with_a_warning_everywhere(gridrun, job, warning):
    gridrun.write("job.yaml", jobs(job))
    assert warning in gridrun("run", "job.yaml", "--device", "cpu", "--out", "r").stdout
    (result,) = gridrun.json("status", "r")["results"]
    assert result["status"] == "passed"
    assert warning in result["warnings"][0]
    gridrun("report", "r", "--csv", "r.csv", "--junit", "r.xml", "--html", "r.html")
    (row,) = csv.DictReader((gridrun.folder / "r.csv").open(encoding="utf-8-sig"))
    assert warning in row["warnings"]
    for name in ("r.xml", "r.html"):
        assert warning.removeprefix("'c' ") in (gridrun.folder / name).read_text()


def test_a_run_that_verified_nothing_is_unverified_with_exit_0(gridrun):
    for out in "ab":
        gridrun.run(jobs(SUM + ", verify: off"), "--out", out)
    assert gridrun.json("status", "a")["verdict"] == "unverified"
    assert "unverified: no case was checked" in gridrun("status", "a").stdout
    assert gridrun.json("compare", "a", "b")["verdict"] == "unverified"


def test_a_pass_whose_output_is_lost_does_not_stand_until_it_is_made_again(gridrun):
    gridrun.run(jobs("name: slow, op: add, shape: 4, soak: 2s", SUM), "--out", "r")
    for output in (gridrun.folder / "r/outputs").glob("*/c.npy"):
        output.unlink()
    with gridrun.start("resume", "r") as process:
        wait_until(lambda: (gridrun.folder / "r/run.log").read_text().count("slow: verify") == 2)
        process.send_signal(signal.SIGTERM)
    status = gridrun.json("status", "r", code=None)
    assert status["state"] != "finished"
    assert status["counts"]["passed"] == 0
    assert gridrun.json("resume", "r")["counts"]["passed"] == 2


def test_a_baseline_without_results_is_refused(gridrun):
    runs = EditedRuns(gridrun, jobs(SUM))
    done = gridrun("compare", runs.make("empty", dict.clear), runs.make("whole"), code=2)
    assert "has no results" in done.stderr


@pytest.mark.parametrize("other", ["shape: [4, 9]", "shape: [6, 6], dtype: u32"])
def test_the_same_bytes_in_another_layout_are_a_change(gridrun, other):
    zeros = "name: sum, op: add, inputs: {a: {constant: 0}, b: {constant: 0}}, "
    gridrun.run(jobs(zeros + "shape: [6, 6]"), "--out", "a")
    gridrun.run(jobs(zeros + other), "--out", "b")
    (change,) = gridrun.json("compare", "a", "b", code=1)["changes"]
    assert change["change"] == "inputs_changed"


def test_a_node_that_lost_its_driver_fails_against_a_gpus_baseline(gridrun, has_gpu):
    if has_gpu:
        pytest.skip("this machine has a driver")
    runs = EditedRuns(gridrun, jobs(SUM))
    gridrun("run", "job.yaml", "--device", "auto", "--out", "auto")
    assert "found no driver" in gridrun("compare", runs.make("gpu"), "auto", code=1).stdout
    gridrun("compare", "gpu", "original")


def test_a_job_that_where_empties_is_named(gridrun):
    gridrun.write(
        "job.yaml", jobs(SUM, "name: none, op: add, shape: n, sweep: {params.n: [1]}, where: n > 1")
    )
    assert "'where' keeps no case of the job 'none'" in gridrun("check", "job.yaml").stderr


def test_a_run_is_judged_by_the_rules_that_it_was_made_under(gridrun):
    gridrun.run(jobs(SUM + ", timing: {samples: 5}"), "--out", "new")
    shutil.copytree(gridrun.folder / "new", gridrun.folder / "old")
    path = gridrun.folder / "old/journal/manifest.json"
    manifest = json.loads(path.read_text())
    assert manifest.pop("rules") == 2
    path.write_text(json.dumps(manifest))
    for rules, run, launches in ((2, "new", 6), (1, "old", 1)):
        gridrun("reproduce", run, "--out", run + "-again")
        again = gridrun.json("status", run + "-again")
        assert (again["rules"], again["results"][0]["verify"]["launches"]) == (rules, launches)


def test_relative_to_change_needs_an_output_that_is_updated_in_place(gridrun):
    message = refusal(gridrun, jobs(SUM + ", verify: {relative_to: change}"))
    assert "needs an output that is an input too" in message


def test_an_index_in_set_cannot_wrap_around(gridrun):
    job = jobs("op: add, shape: [2, 3]")
    assert "18446744073709551616" in refusal(gridrun, job, "--set", "shape.18446744073709551616=7")


def test_set_may_name_a_job_that_only_left_out(gridrun):
    job = jobs(SUM, "name: other, op: add, params: {n: 4}, shape: n")
    assert list(listed(gridrun, job, "--only", "sum", "--set", "other:params.n=5")) == ["sum"]


def test_a_kernels_keys_under_defaults_pass_over_builtins(gridrun):
    assert list(listed(gridrun, "defaults: {args: [x, y]}\n" + jobs(SUM))) == ["sum"]
