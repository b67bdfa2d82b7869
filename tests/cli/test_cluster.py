"""submit, status, cancel and resume, against a real Slurm."""

import json
import os
import shutil
import signal

import pytest
from private_slurm import Slurm, attempts, digests, eventually, is_installed, journal_lines, summary
from support import read_results

pytestmark = pytest.mark.skipif(not is_installed(), reason="Slurm is not installed")

SWEEP = """
jobs:
  - {name: sum, op: add, sweep: {shape: [10, 1000, 5000], dtype: [f32, i32]}}
  - {name: product, op: matmul, sweep: {shape: [8, 17, 33]}}
"""
ONE_WRONG = """
jobs:
  - {name: right, op: add, sweep: {shape: [10, 20]}}
  - {name: wrong, op: add, shape: 5, expect: {c: {digest: "0123456789abcdef0123456789abcdef"}}}
"""
ENDLESS = """
jobs:
  - {name: quick, op: add, shape: 10}
  - {name: endless, op: add, shape: 10, soak: 10m}
"""
SLOW = """
jobs:
  - {name: quick, op: add, shape: 10}
  - {name: slow, op: add, soak: 1s, sweep: {shape: [1, 2, 3, 4]}}
"""


@pytest.fixture(scope="module")
def cluster():
    with Slurm() as slurm:
        yield slurm


@pytest.fixture(autouse=True)
def slurm(cluster, gridrun):
    gridrun.environment = dict(cluster.environment)
    yield cluster
    cluster.clear()


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def submit(gridrun, run):
    def submit(text, *arguments, device="cpu", out=run, **options):
        job = gridrun.write("cluster.yaml", text)
        return gridrun.json("submit", job, "--out", out, "--device", device, *arguments, **options)

    return submit


def states(document):
    return [shard["state"] for shard in document["shard_states"]]


def logs(run):
    return "".join(path.read_text() for path in (run / "slurm").glob("*.log"))


def warn_of_time_limit(slurm, task):
    slurm("scancel", "--batch", "--signal=USR1", task)


def test_a_sweep_on_three_nodes_equals_a_local_run(gridrun, slurm, submit, run):
    local = gridrun.run(SWEEP)
    [job] = submit(SWEEP, "--shards", 3, "--", "--hold", "--exclusive")["jobs"]
    gridrun.write("cluster.yaml", "edited: after the submission")
    assert states(gridrun.json("status", run, code=5)) == ["queued"] * 3
    assert summary(run)["state"] == "queued"
    assert not (run / "results.jsonl").exists()

    slurm("scontrol", "release", job)
    slurm.drain()
    assert digests(read_results(run)) == digests(local.values())
    assert summary(run)["state"] == "finished"
    assert set(slurm.field(job, "%N").split()) == {"n1", "n2", "n3"}
    assert states(gridrun.json("status", run)) == ["finished"] * 3


def test_more_shards_than_an_array_holds(submit, run):
    document = submit(SWEEP, "--shards", 6, "--wait")
    assert len(document["jobs"]) == 2
    assert {result["shard"] for result in read_results(run)} == set(range(6))
    assert document["counts"]["passed"] == 9


def test_a_failing_shard_and_its_rerun(gridrun, submit, run):
    document = submit(ONE_WRONG, "--shards", 3, "--wait", code=1)
    [wrong] = [result for result in document["results"] if result["status"] == "failed"]
    assert (wrong["case"], wrong["reason"]) == ("wrong", "mismatch")
    assert "nothing to submit" in gridrun("resume", run, code=1).stderr

    again = gridrun.json("resume", run, "--failed", "--wait", code=1)
    assert again["submitted_shards"] == [wrong["shard"]]
    assert [result["round"] for result in read_results(run)] == [0, 0, 1]


def test_cancel_while_pending_then_resume(gridrun, slurm, submit, run):
    submit(SWEEP, "--shards", 2, "--deadline", "1h", "--", "--begin=now+1hour")
    assert "nothing to submit" in gridrun("resume", run, code=5).stderr
    # The user's own filters must hide nothing from gridrun.
    gridrun("cancel", run, env={**slurm.environment, "SQUEUE_NAMES": "x", "SCANCEL_NAME": "x"})
    assert slurm.queue() == []
    assert {result["status"] for result in read_results(run)} == {"not_run"}
    assert gridrun.json("status", run, "--wait", code=3)["state"] == "cancelled"

    assert gridrun.json("resume", run, "--wait", "--", "--begin=now")["counts"]["passed"] == 9
    slurm.drain()  # the deadline job does not stay for its hour


def test_cancel_while_running(gridrun, slurm, submit, run):
    submit(ENDLESS)
    eventually(lambda: journal_lines(run, "case"))
    [shard] = gridrun.json("status", run, code=5)["shard_states"]
    assert (shard["state"], shard["done"], shard["total"]) == ("running", 1, 2)
    gridrun("cancel", run)
    assert slurm.queue() == []
    assert [result["status"] for result in read_results(run)] == ["passed", "not_run"]
    assert summary(run)["state"] == "cancelled"


def test_scancel_of_everything_is_not_undone_and_still_merges(slurm, submit, run):
    submit(ENDLESS)
    eventually(lambda: journal_lines(run, "case"))
    slurm.clear()
    assert len(attempts(run)) == 1
    assert [result["status"] for result in read_results(run)] == ["passed", "not_run"]
    assert summary(run)["state"] == "interrupted"


def test_a_shard_that_never_reported_is_named(gridrun, slurm, submit, run):
    [job] = submit(SWEEP, "--shards", 3, "--", "-H")["jobs"]
    slurm("scancel", f"{job}_1")
    slurm("scontrol", "release", f"{job}_0,{job}_2")
    slurm.drain()
    assert summary(run)["message"] == "shard 1 never reported"
    for result in read_results(run):
        assert result["status"] == ("not_run" if result["shard"] == 1 else "passed")
    assert "shard 1 never reported" in gridrun("status", run, code=3).stdout
    assert gridrun.json("resume", run)["submitted_shards"] == [1]


def test_a_task_requeues_itself_only_while_it_makes_progress(gridrun, slurm, submit, run):
    [job] = submit(ENDLESS)["jobs"]
    eventually(lambda: journal_lines(run, "case"))
    warn_of_time_limit(slurm, f"{job}_0")
    eventually(lambda: len(attempts(run)) == 2)
    warn_of_time_limit(slurm, f"{job}_0")
    slurm.drain()
    assert [line["case"] for line in journal_lines(run, "case")] == ["quick"]
    assert "is requeued" in logs(run)  # by the first attempt, so the log was not truncated
    assert "finished no case" in gridrun("status", run, code=3).stdout


def test_a_preempted_task_comes_back_and_finishes(gridrun, slurm, submit, run):
    submit(SLOW, "--", "-w", "n1")
    eventually(lambda: journal_lines(run, "case"))
    slurm("sbatch", "-p", "urgent", "-w", "n1", "--exclusive", "-o", "/dev/null", "--wrap=true")
    slurm.drain()
    assert len(attempts(run)) == 2
    assert len(journal_lines(run, "case")) == 5
    assert gridrun.json("status", run)["counts"]["passed"] == 5


def test_restarts_are_bounded(gridrun, slurm, submit, run):
    """Ten real requeues would take minutes, so a wrapper tells the task that it has had them."""
    [batch] = submit(ENDLESS, "--dry-run")["batch_jobs"]
    script = batch["script"].replace("exec ", "SLURM_RESTART_COUNT=10 exec ")
    gridrun.write(batch["command"][-1], script)
    job = slurm(*batch["command"])
    eventually(lambda: journal_lines(run, "case"))
    warn_of_time_limit(slurm, f"{job}_0")
    slurm.drain()
    assert len(attempts(run)) == 1
    assert "restarted 10 times" in logs(run)


def test_a_killed_node_daemon(gridrun, slurm, submit, run):
    [job] = submit(SLOW)["jobs"]
    eventually(lambda: journal_lines(run, "case"))
    node, first_copy = slurm.field(job, "%N"), attempts(run)[0]["pid"]
    # The task outlives its daemon. Held still, it is there when Slurm starts the second copy.
    os.kill(first_copy, signal.SIGSTOP)
    with slurm.without(node):
        try:
            slurm("scontrol", "update", f"nodename={node}", "state=down", "reason=lost")
            eventually(lambda: len(attempts(run)) == 2)
        finally:
            os.kill(first_copy, signal.SIGCONT)
        slurm.drain()
        eventually(lambda: len(journal_lines(run, "case")) > 5)
        document = gridrun.json("status", run, "--wait")
    assert len({line["index"] for line in journal_lines(run, "case")}) == 5
    assert digests(read_results(run)) == digests(document["results"])
    assert [result["status"] for result in read_results(run)] == ["passed"] * 5


def test_a_killed_task_is_merged_and_only_it_is_resumed(gridrun, slurm, submit, run):
    submit(ENDLESS, "--shards", 2)
    [quick] = eventually(lambda: journal_lines(run, "case"))
    [victim] = eventually(lambda: [a for a in attempts(run) if a["shard"] != quick["shard"]])
    os.kill(victim["pid"], signal.SIGKILL)
    slurm.drain()
    assert summary(run)["state"] == "killed"
    assert [result["status"] for result in read_results(run)] == ["passed", "not_run"]
    assert gridrun.json("resume", run)["submitted_shards"] == [victim["shard"]]


def test_a_bad_partition_is_mended_by_resume(gridrun, slurm, submit, run):
    document = submit("slurm: {partition: nowhere}" + SWEEP, code=3)
    assert "invalid partition specified: nowhere" in document["error"]
    assert slurm.queue() == []
    assert gridrun.json("status", run, code=3)["state"] == "pending"
    assert gridrun.json("resume", run, "--wait", "--", "-p", "main")["counts"]["passed"] == 9


def test_the_controller_down(gridrun, slurm, submit, run):
    with slurm.without("slurmctld", signal.SIGTERM):
        impatient = slurm.impatient_environment()
        assert "Unable to contact slurm controller" in submit(SWEEP, env=impatient, code=3)["error"]
        assert "Unable to contact" in gridrun("status", run, env=impatient, code=3).stderr
    assert gridrun.json("resume", run, "--wait")["counts"]["passed"] == 9


def test_a_job_queued_after_sbatch_timed_out_is_found(gridrun, slurm, submit, run):
    controller = slurm.pid("slurmctld")
    os.kill(controller, signal.SIGSTOP)
    try:
        document = submit(SWEEP, "--", "--hold", env=slurm.impatient_environment(), code=3)
    finally:
        os.kill(controller, signal.SIGCONT)
    assert "timed out" in document["error"]
    [task] = eventually(slurm.queue)
    assert gridrun.json("resume", run, code=5)["shard_states"][0]["job"] == task
    slurm("scontrol", "release", task)
    slurm.drain()
    assert summary(run)["counts"]["passed"] == len(read_results(run)) == 9


def test_a_submit_from_inside_a_job(gridrun, slurm, run, program):
    job = gridrun.write("inner.yaml", SWEEP)
    outer = gridrun.write("outer.sh", '#!/bin/sh\nexec "$@"\n')
    inner = [program, "submit", job, "--device=cpu", "--nodes=n[1-2]", "--out", run]
    slurm("sbatch", "--array=3", "--mem-per-cpu=50", "--output=/dev/null", outer, *inner)
    slurm.drain()
    assert [result["node"] for result in read_results(run)] == ["n1", "n2"] * 9
    assert summary(run)["counts"]["passed"] == 18


@pytest.mark.parametrize(
    ("device", "placement", "visible"),
    [("auto", "--shards=1", "0"), ("cpu", "--shards=1", ""), ("auto", "--nodes=n2", "0,1")],
)
def test_the_gpu_request_arrives(slurm, submit, run, device, placement, visible):
    submit(ONE_WRONG, "--only=right", placement, device=device)
    slurm.drain()
    [log] = [path for path in (run / "slurm").glob("*.log") if "merge" not in path.name]
    assert log.read_text().splitlines()[0].endswith(f"CUDA_VISIBLE_DEVICES={visible}")


def test_a_fleet_check_gives_up_on_a_node_at_the_deadline(gridrun, slurm, submit, run):
    with slurm.busy("n3") as other:
        submit(ONE_WRONG, "--nodes", "n[1-3]", "--deadline", "5s")
        eventually(lambda: slurm.queue() == [other])
    verdicts = {(r["node"], r["job"], r["status"]) for r in read_results(run)}
    assert verdicts == {
        *[(node, "right", "passed") for node in ("n1", "n2")],
        *[(node, "wrong", "failed") for node in ("n1", "n2")],
        *[("n3", job, "not_run") for job in ("right", "wrong")],
    }
    text = gridrun("status", run, code=3).stdout
    assert "node n3 never reported" in text
    assert "not started by the deadline" in text
    assert gridrun.json("resume", run, "--wait", code=1)["submitted_shards"] == [2]


def test_a_partitions_drained_node_is_passed_over_and_a_failure_reruns_on_its_node(
    gridrun, slurm, submit, run
):
    with slurm.drained("n3"):
        document = submit(ONE_WRONG, "--nodes", "main", "--wait", code=1)
    assert (document["nodes"], document["passed_over"]) == (["n1", "n2"], {"n3": "drained"})
    again = gridrun("status", run, code=1).stdout.split("again: gridrun ")[-1].splitlines()[0]
    rerun = gridrun.json(*again.split(), code=1)
    assert [(r["node"], r["case"]) for r in rerun["results"]] == [("n2", "wrong")]
    assert rerun["reproduced"]


def test_a_node_that_dies_in_a_fleet_check_fails_and_the_run_ends(gridrun, slurm, submit, run):
    submit(ENDLESS, "--nodes", "n2")
    eventually(lambda: journal_lines(run, "case"))
    with slurm.without("n2"):
        os.kill(attempts(run)[0]["pid"], signal.SIGKILL)
        slurm("scontrol", "update", "nodename=n2", "state=down", "reason=lost")
        document = gridrun.json("status", run, "--wait", code=3)
    assert [cause["code"] for cause in document["health"][0]["causes"]] == ["died"]
    assert document["verdict"] == "failed"


def wrap_clients(gridrun, **scripts):
    """Puts scripts before Slurm's clients, for what needs its database. `$real` is the client."""
    for client, script in scripts.items():
        text = f"#!/bin/bash\nreal={shutil.which(client)}\n{script}\n"
        gridrun.write(f"clients/{client}", text).chmod(0o755)
    gridrun.environment["PATH"] = f"{gridrun.folder}/clients:{gridrun.environment['PATH']}"


def test_the_cluster_that_sbatch_chose_is_the_one_asked_later(gridrun, slurm, submit, run):
    # The real cluster is "far". Any other knows no job.
    parse = """
        clusters=$SBATCH_CLUSTERS rest=()
        unset SBATCH_CLUSTERS
        for word; do
          if [[ $word == --clusters=* ]]; then clusters=${word#*=}; else rest+=("$word"); fi
        done
    """
    only_far = parse + '[[ $clusters != far ]] || exec $real "${rest[@]}"'
    anywhere = parse + 'exec $real "${rest[@]}"'
    wrap_clients(
        gridrun,
        sbatch=parse + '[[ $clusters == *far ]] && job=$($real "${rest[@]}") && echo "$job;far"',
        squeue=only_far,
        scancel=only_far,
        sinfo=anywhere,
        scontrol=anywhere,
    )
    submit(SWEEP, "--", "--hold", env={**gridrun.environment, "SBATCH_CLUSTERS": "near,far"})
    queued = slurm.queue()
    assert len(queued) == 2
    assert states(gridrun.json("status", run, code=5)) == ["queued"]
    assert "nothing to submit" in gridrun("resume", run, code=5).stderr
    assert slurm.queue() == queued
    gridrun("cancel", run)
    assert slurm.queue() == []


@pytest.mark.parametrize("waits_from_the_start", [True, False])
def test_waiting_ends_the_jobs_that_a_qos_would_never_start(
    gridrun, slurm, submit, run, waits_from_the_start
):
    wrap_clients(
        gridrun,
        sbatch='[[ $* =~ --job-name=[^\\ ]*-(merge|deadline) ]] && set -- --hold "$@"; $real "$@"',
        squeue='$real "$@" | sed s/JobHeldUser/QOSMinGRES/',
    )
    submit(SWEEP, "--deadline", "1h", *(["--wait"] if waits_from_the_start else []))
    if not waits_from_the_start:
        eventually(lambda: len(slurm.queue()) == 2)
        gridrun("status", "--wait", run)
    assert [result["status"] for result in read_results(run)] == ["passed"] * 9
    eventually(lambda: slurm.queue() == [])  # the last task may still be exiting


def test_shards_that_have_only_a_search_are_submitted(submit, run):
    job = """
    jobs:
      - op: add
        timing: {samples: 3}
        sweep: {shape: [10, 20], launch.block: [32, 64, 96]}
        tune: {over: launch.block, budget: 2}
    """
    document = submit(job, "--shards", 2, "--wait")
    assert (states(document), document["counts"]["passed"]) == (["finished"] * 2, 4)
    assert sorted(best["shard"] for best in summary(run)["best"]) == [0, 1]
    assert (run / "best.yaml").exists()


def test_waiting_keeps_the_deadline_in_a_full_partition(slurm, submit, run):
    with slurm.busy("n1"), slurm.busy("n2"), slurm.busy("n3"):
        eventually(lambda: slurm("squeue", "-h", "-o%T").split() == ["RUNNING"] * 3)
        document = submit(SWEEP, "--deadline", "1s", "--wait", code=3)
        assert "not started by the deadline" in document["shard_states"][0]["note"]
        assert [result["status"] for result in read_results(run)] == ["not_run"] * 9
        assert "-deadline" not in slurm("squeue", "-h", "-o%j")


def test_a_fleet_check_takes_all_of_a_nodes_gpus_whatever_the_file_asks_for(submit):
    document = submit('slurm: {gres: "gpu:1"}' + SWEEP, "--nodes", "n1", "--dry-run", device="gpu")
    assert "--gres=gpu:2" in document["batch_jobs"][0]["command"]


def test_an_unknown_node_is_refused_before_freezing(submit, run):
    assert "no node 'n4'" in submit(SWEEP, "--nodes", "n[3-4]", code=2)["error"]
    assert not run.exists()


@pytest.mark.parametrize("name", ["a b 'c' \"d\" 100%j #e $HOME `id`", "back\\slash %j\nline"])
def test_odd_text_arrives_intact(gridrun, slurm, submit, tmp_path, name):
    out = tmp_path / name
    comment = name.splitlines()[0]
    text = f"name: {json.dumps(comment)}\nslurm: {{comment: {json.dumps(comment)}}}" + SWEEP
    [job] = submit(text, "--", "--hold", out=out)["jobs"]
    assert slurm.field(job, "%j|%k") == f"{comment}|{comment}"
    assert states(gridrun.json("status", out, code=5)) == ["queued"]
    slurm("scontrol", "release", job)
    slurm.drain()
    assert summary(out)["counts"]["passed"] == 9
    assert "shard 0/1: 9 passed" in logs(out)


def test_options_override_the_file_which_overrides_the_plan(slurm, submit):
    text = 'slurm: {time: "7", mem-per-cpu: 77M, gpus: 2, comment: file}' + SWEEP
    [job] = submit(text, "--", "-H", "-t", "9", "-c2", device="gpu")["jobs"]
    assert slurm.field(job, "%l %m %c %k") == "9:00 77M 2 file"
    assert "gres:gpu:1" not in slurm("scontrol", "show", "job", job)
