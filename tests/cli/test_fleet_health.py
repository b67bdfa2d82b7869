"""A fleet's verdict on each node, from results that are edited to show each fault."""

import json

import pytest
from edited_runs import A100, EditedRuns, Gpu, failed, only, timed
from job_helpers import jobs

FLEET = {f"n{n}": [Gpu(f"GPU-{n}-{i}") for i in range(8)] for n in range(64)}
PAIR = {"n0": [Gpu("GPU-a"), Gpu("GPU-b")]}


@pytest.fixture
def runs(gridrun):
    return EditedRuns(gridrun, jobs("name: sum, op: add, shape: 100"))


def wrong(result):
    failed(result, "unstable", "launch 1001 differs from the verified result.\nmore")


def codes(gridrun, run, code):
    nodes = gridrun.json("status", run, code=code)["health"]
    return [
        (holder.get("uuid"), cause["code"])
        for node in nodes
        for holder in (node, *node["gpus"])
        for cause in holder["causes"]
    ]


def edit_manifest(gridrun, run, **fields):
    path = gridrun.folder / run / "journal/manifest.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **fields}))


def make(runs, name, *edits, nodes=PAIR):
    return runs.make(name, *edits, nodes=nodes)


def test_one_bad_gpu_of_512_is_told_in_a_few_lines(gridrun, runs):
    run = make(runs, "fleet", only("GPU-7-3", wrong), nodes=FLEET)
    lines = gridrun("status", run, "--brief", code=1).stdout.splitlines()
    assert lines[0] == "FAILED n7: GPU-7-3: sum: launch 1001 differs from the verified result."
    assert lines[1].startswith("  action: drain the node")
    assert lines[2].startswith("  scontrol update NodeName=n7 State=drain 'Reason=gridrun: GPU-7-3")
    assert "  again: gridrun reproduce fleet --only sum --submit --nodes n7" in lines
    assert len(lines) <= 10
    assert gridrun("status", run, code=1).stdout.startswith(lines[0])


def test_equal_failures_are_grouped(gridrun, runs):
    text = gridrun("status", make(runs, "fleet", wrong, nodes=FLEET), "--brief", code=1).stdout
    assert "likewise 63 other nodes" in text
    assert len(text.splitlines()) <= 10


def test_a_users_kernel_or_a_wrong_digest_marks_no_gpu(gridrun, runs):
    users = make(runs, "users", wrong, lambda result: result.update(code="user"))
    assert codes(gridrun, users, code=1) == []
    assert codes(gridrun, make(runs, "digest", failed), code=1) == []


def test_a_gpu_at_half_the_rate_of_its_like_fails_the_check(gridrun, runs):
    slow = only("GPU-b", lambda result: timed(result, 2))
    assert codes(gridrun, make(runs, "slow", slow), code=1) == [("GPU-b", "slow")]
    mixed = {"n0": [Gpu("GPU-a"), Gpu("GPU-b", A100)]}
    assert codes(gridrun, make(runs, "mixed", slow, nodes=mixed), code=0) == []


@pytest.mark.parametrize(
    ("needs", "wanted"),
    [
        ({"node_gpus": 2, "node_model": "*H100*"}, []),
        ({"node_gpus": 3}, [(None, "missing_gpu")]),
        ({"gpus_of_node": [3]}, [(None, "missing_gpu")]),
        ({"node_model": "*A100*"}, [("GPU-a", "wrong_model"), ("GPU-b", "wrong_model")]),
    ],
)
def test_a_node_must_have_what_the_job_file_and_slurm_say(gridrun, runs, needs, wanted):
    edit_manifest(gridrun, make(runs, "fleet"), **needs)
    assert codes(gridrun, "fleet", code=1 if wanted else 0) == wanted


def test_a_node_that_was_restarted_fails_though_its_cases_passed(gridrun, runs):
    journal = gridrun.folder / make(runs, "fleet") / "journal/0.jsonl"
    first, *rest = journal.read_text().splitlines(keepends=True)
    header = json.loads(first)
    header["attempt"]["command"] = ["gridrun", "work", "--submission", "1"]
    journal.write_text(json.dumps(header) + "\n")
    journal.with_name("1.jsonl").write_text(json.dumps(header) + "\n" + "".join(rest))
    assert codes(gridrun, "fleet", code=1) == [(None, "died")]


def test_a_node_that_was_passed_over_is_not_missed(gridrun, runs):
    make(runs, "both", nodes={**PAIR, "n1": [Gpu("GPU-c")]})
    gridrun("compare", "both", make(runs, "one"), code=1)
    edit_manifest(gridrun, "one", passed_over={"n1": "drained"})
    gridrun("compare", "both", "one")


def test_damage_during_any_run_marks_only_a_gpu_that_it_used(gridrun, runs):
    def state(errors):
        gpus = [
            {"index": i, "uuid": f"GPU-{i}", "name": "", "lost": False, "ecc_uncorrected": errors}
            for i in range(2)
        ]
        return {"driver": "answered", "problem": "", "gpus": gpus}

    journal = gridrun.folder / runs.make("plain") / "journal/0.jsonl"
    *lines, end = journal.read_text().splitlines(keepends=True)
    event = {"event": {"watch": {"before": state(1), "after": state(3)}}}
    journal.write_text("".join([*lines, json.dumps(event) + "\n", end]))
    assert codes(gridrun, "plain", code=0) == [("GPU-0", "ecc")]
    assert "gpu 0 (GPU-0): 2 new uncorrected ECC errors" in gridrun("status", "plain").stdout
