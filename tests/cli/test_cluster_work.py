"""Frozen runs and their shards under another scheduler. No Slurm is in reach here."""

import json

import pytest
from private_slurm import digests, journal_lines, summary
from support import read_results

SWEEP = "jobs: [{name: sum, op: add, sweep: {shape: {from: 1, to: 24}}}]"
WRONG = 'jobs: [{op: add, shape: 5, expect: {c: {digest: "0123456789abcdef0123456789abcdef"}}}]'


@pytest.fixture(autouse=True)
def _no_slurm(gridrun, tmp_path):
    gridrun.environment = {**gridrun.environment, "PATH": str(tmp_path / "nothing")}


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def freeze(gridrun, run):
    def freeze(text, *arguments, device="cpu", code=0):
        job = gridrun.write("frozen.yaml", text)
        common = ["--dry-run", "--out", run, "--device", device]
        return gridrun.json("submit", job, *common, *arguments, code=code)

    return freeze


def test_shards_that_end_together_leave_the_whole_record(gridrun, freeze, run):
    local = gridrun.run(SWEEP)
    freeze(SWEEP, "--shards", 8)
    for task in [gridrun.start("work", run, "--shard", f"{i % 8}/8") for i in range(16)]:
        _, errors = task.communicate()
        assert task.returncode == 0, errors
    assert digests(read_results(run)) == digests(local.values())
    assert summary(run)["state"] == "finished"


def test_a_missing_shard_is_named(gridrun, freeze, run):
    freeze(SWEEP, "--shards", 2)
    assert gridrun.json("status", run, code=3)["state"] == "pending"
    gridrun("work", run, "--shard", "0/2")
    missing = [result for result in read_results(run) if result["status"] == "not_run"]
    assert [result["message"] for result in missing] == ["shard 1 never reported"] * 12


def test_shards_are_balanced_by_cost(freeze, run):
    freeze(SWEEP[:-1] + ", {op: matmul, shape: 2048}]", "--shards", 2)
    manifest = json.loads((run / "journal" / "manifest.json").read_text())
    assert manifest["shard_of_case"] == [1] * 24 + [0]


def test_empty_shards_are_not_submitted(gridrun, freeze, run):
    [job] = freeze(WRONG, "--shards", 5, "--", "--array=%2")["batch_jobs"]
    assert "--array=0%2" in job["command"]
    gridrun("work", run, "--shard", "4/5")


def test_the_request_grows_with_the_plan(freeze):
    [job] = freeze("jobs: [{op: matmul, dtype: f64, shape: 16384}]", "--set=keep=none")[
        "batch_jobs"
    ]
    options = dict(word.split("=", 1) for word in job["command"] if "=" in word)
    assert int(options["--mem"].removesuffix("M")) > 3 * 2048
    assert options["--cpus-per-task"] == "8"
    assert "--gres" not in options


def test_a_restarted_task_repeats_no_rerun(gridrun, freeze, run):
    freeze(WRONG)
    for rerun in ([], ["--round=1"], ["--round=1"]):
        gridrun("work", run, "--shard=0/1", *rerun, code=1)
    assert [line["round"] for line in journal_lines(run, "case")] == [0, 1]


def test_a_shard_that_cannot_start_says_why_in_the_record(gridrun, freeze, run):
    freeze(SWEEP)
    with (run / "jobs.yaml").open("a") as frozen:
        frozen.write("# altered\n")
    gridrun("work", run, "--shard=0/1", code=2)
    assert "was altered" in summary(run)["message"]


def test_a_fleet_failure_names_its_node_and_gpu(gridrun, freeze, run):
    freeze(WRONG, "--nodes", "gpu[08-09]")
    gridrun("work", run, "--shard=1/2", code=1)
    [journal] = (run / "journal").glob("*.jsonl")
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    for line in lines:
        if "case" in line:
            line["device"]["uuid"] = "GPU-1234"
    journal.write_text("".join(json.dumps(line) + "\n" for line in lines))
    text = gridrun("status", run, code=3).stdout
    assert "on gpu09 GPU-1234" in text
    assert "node gpu08 never reported" in text


def test_without_slurm_the_run_is_frozen_for_later(gridrun, run):
    job = gridrun.write("job.yaml", SWEEP)
    errors = gridrun("submit", job, "--out", run, code=3).stderr
    assert "'sbatch' is not in PATH" in errors
    assert "gridrun resume" in errors
    assert summary(run)["device"] == "gpu"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--set", "shpae=3"], "shpae"),
        (["--shards", "0"], "--shards needs a whole number"),
        (["--shards", "2", "--nodes", "a"], "give one of them"),
        (["--nodes", "n[1-"], "'[' is not closed"),
        (["--nodes", "n[3-1]"], "rising range"),
        (["--nodes", "../n"], "cannot hold '/'"),
        (["--nodes", "n[1-999]x[1-999]"], "over 100000 nodes"),
        (["--nodes", "a", "--", "-wb"], "--nodelist cannot be used"),
        (["--deadline", "soon"], "--deadline needs a time"),
        (["--", "other.sh"], "not an option for sbatch"),
        (["--", "--array=0-3"], "--shards sizes the array"),
        (["--", "--wrap=true"], "gridrun writes the script"),
        (["--", "-p"], "--partition needs a value"),
    ],
)
def test_mistakes_are_refused_before_freezing(freeze, run, arguments, complaint):
    assert complaint in freeze(SWEEP, *arguments, code=2)["error"]
    assert not run.exists()


@pytest.mark.parametrize(
    ("shard", "complaint"), [("2/2", "from 0 to N-1"), ("1", "I/N"), ("0/3", "with 2 shards")]
)
def test_a_wrong_shard_is_refused(gridrun, freeze, run, shard, complaint):
    freeze(SWEEP, "--shards", 2)
    assert complaint in gridrun("work", run, "--shard", shard, code=2).stderr
