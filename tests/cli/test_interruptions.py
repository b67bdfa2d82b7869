"""Timeouts, deaths, signals and full disks, and finishing the run afterwards."""

import contextlib
import ctypes
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from job_helpers import WRONG_DIGEST, digests, jobs, limited, outcome
from support import ROOT, read_results, wait_until

FIRST, LAST = "name: first, op: add, shape: 9", "name: last, op: square, shape: 9"
# The slow case outlasts any test, so nothing here races with it.
BATCH = jobs(FIRST, "name: slow, op: add, shape: 9, soak: 5m", LAST)


def statuses(document):
    return [result["reason"] or result["status"] for result in document["results"]]


def process_fields(pid):
    """The state, the parent and so on; nothing for a process that has ended."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return [] if fields[0] == "Z" else fields
    return []


def command_line_of(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")


@contextlib.contextmanager
def in_the_slow_case(gridrun, *arguments):
    """Starts a command, and gives it with its worker's pid once the slow case is under way."""
    log = gridrun.folder / "out/run.log"

    def counts():
        text = log.read_text() if log.exists() else ""
        return text.count("slow: verify"), text.count("first: passed")

    begun = counts()[0]
    with gridrun.start(*arguments, "--json") as process:
        try:
            wait_until(lambda: counts() == (begun + 1, 1))
            pids = filter(str.isdigit, os.listdir("/proc"))
            children = [int(pid) for pid in pids if process_fields(pid)[1:2] == [str(process.pid)]]
            # On a GPU, another child watches NVML.
            [worker] = [pid for pid in children if b"worker" in command_line_of(pid)]
            yield process, worker
        finally:
            process.kill()


def running_batch(gridrun, device="cpu"):
    gridrun.write("job.yaml", BATCH)
    return in_the_slow_case(gridrun, "run", "job.yaml", "--device", device, "--out", "out")


def test_a_timeout_fails_its_case_alone(gridrun, device):
    slow = "op: matmul, shape: 2048, launch: {grid: 1, block: 1}, verify: off, timeout: 0.2"
    first, late, last = gridrun.run(jobs(FIRST, slow, LAST), device=device, code=1).values()
    assert (first["status"], late["reason"], last["status"]) == ("passed", "timeout", "passed")
    assert "past its timeout of 0.200 s" in late["message"]


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGABRT])
def test_a_workers_death_fails_its_case_alone(gridrun, device, death):
    with running_batch(gridrun, device) as (process, worker):
        resource.prlimit(worker, resource.RLIMIT_CORE, (0, 0))
        os.kill(worker, death)
        document = json.loads(process.communicate()[0])
    assert (process.returncode, statuses(document)) == (1, ["passed", "fault", "passed"])
    assert f"signal {death.value}" in document["results"][1]["message"]


def test_status_tells_running_from_killed_and_no_process_outlives_the_run(gridrun, device):
    with running_batch(gridrun, device) as (process, worker):
        assert gridrun.json("status", "out", code=5)["state"] == "running"
        assert f"running, as process {process.pid}" in gridrun("resume", "out", code=2).stderr
    wait_until(lambda: not process_fields(worker))
    document = gridrun.json("status", "out", code=3)
    assert (document["state"], statuses(document)) == ("killed", ["passed", "not_run", "not_run"])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2])
def test_a_signal_leaves_a_record_that_resume_goes_on_from(gridrun, device, stop):
    with running_batch(gridrun, device) as (process, worker):
        os.kill(worker, stop)  # schedulers signal every process
        process.send_signal(stop)
        out, errors = process.communicate()
    assert process.returncode == 128 + stop
    assert "gridrun resume out" in errors
    assert not process_fields(worker)
    stopped = json.loads(out)
    assert statuses(stopped) == ["passed", "not_run", "not_run"]
    assert read_results(gridrun.folder / "out") == stopped["results"]
    assert json.loads((gridrun.folder / "out/run.json").read_text())["state"] == "interrupted"

    (gridrun.folder / "job.yaml").unlink()
    with in_the_slow_case(gridrun, "resume", "out") as (process, worker):
        os.kill(worker, signal.SIGKILL)
        resumed = json.loads(process.communicate()[0])
    assert statuses(resumed) == ["passed", "fault", "passed"]
    assert resumed["results"][0] == stopped["results"][0]


def test_runs_killed_at_seeded_moments_end_the_same(gridrun, device):
    script = ROOT / "tests/bench/kills.py"
    command = [sys.executable, script, "--gridrun", gridrun.program, "--device", device]
    done = subprocess.run([*command, "--runs", "8"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_resume_reruns_only_lost_and_altered_outputs_and_on_request_failures(gridrun):
    good = "op: add, shape: 9, sweep: {outputs.c: [a.npy, b.bin, c.csv, d.txt, e.npy, f.npy]}"
    first = gridrun.run(jobs(good, f"op: add, shape: 9, {WRONG_DIGEST}"), "--out", "out", code=1)
    files = [gridrun.folder / "out" / result["outputs"]["c"]["file"] for result in first.values()]
    contents = [file.read_bytes() for file in files]
    for file, content in zip(files[:4], contents, strict=False):
        file.write_bytes(content[:-2] + bytes([content[-2] ^ 1]) + content[-1:])
    files[4].unlink()

    def rounds(*options):
        return [r["round"] for r in gridrun.json("resume", "out", *options, code=1)["results"]]

    assert rounds() == [1, 1, 1, 1, 1, 0, 0]
    assert [file.read_bytes() for file in files] == contents
    assert rounds() == [1, 1, 1, 1, 1, 0, 0]
    assert rounds("--failed") == [1, 1, 1, 1, 1, 0, 1]


def test_resume_removes_what_was_half_written_after_the_last_case(gridrun):
    gridrun.run(jobs(FIRST), "--out", "out")
    [journal] = gridrun.folder.glob("out/journal/*.jsonl")
    token = json.loads(journal.read_text().splitlines()[0])["attempt"]["token"]
    results = gridrun.folder / "out/results.jsonl"
    partial = results.rename(results.with_name(f".{token}-0123abcd.partial"))
    gridrun("resume", "out")
    assert (results.exists(), partial.exists()) == (True, False)


@pytest.mark.parametrize(
    ("job", "path"),
    [
        ("op: add, sweep: {shape: [9, 1e5, 10]}", "c.npy"),
        ("op: add, shape: 9, sweep: {seed: {from: 1, to: 40}}", ".jsonl"),
    ],
)
def test_a_file_size_limit_is_exit_3_and_resume_finishes(gridrun, job, path):
    want = [outcome(result) for result in gridrun.run(jobs(job)).values()]
    limit = limited(resource.RLIMIT_FSIZE, 20_000)
    done = gridrun("run", "job.yaml", "--device", "cpu", "--out", "out", code=3, preexec_fn=limit)
    assert f"{path}': File too large" in done.stderr
    assert "gridrun resume out" in done.stdout
    assert [outcome(result) for result in gridrun.json("resume", "out")["results"]] == want
    assert not list(gridrun.folder.glob("out/**/*.partial"))


def test_a_full_disk_is_exit_3_and_resume_finishes(gridrun):
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mkdir -p disk; mount -t tmpfs -o size=8m none disk"
    if subprocess.run([*unshare, mount], cwd=gridrun.folder, check=False).returncode != 0:
        pytest.skip("cannot mount a small disk")
    # A text file's size is not known ahead, so the run starts.
    want = gridrun.run(jobs(FIRST, "op: add, shape: 2e5, outputs: {c: c.csv}", LAST))
    script = f"""{mount}; head -c 7000000 /dev/zero > disk/filler
        "$0" run job.yaml --device cpu --out disk/out >&2 || echo "exit $?" >&2
        rm disk/filler; "$0" resume disk/out --json"""
    done = subprocess.run(
        [*unshare, script, gridrun.program], cwd=gridrun.folder, capture_output=True, check=True
    )
    assert b"c.csv': No space left on device" in done.stderr
    assert b"exit 3" in done.stderr
    assert digests({r["case"]: r for r in json.loads(done.stdout)["results"]}) == digests(want)


def obey_permissions():
    """Root would write anywhere. For other users this fails, and is not needed."""
    drop_capability, override_permissions = 24, 1
    ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0)


def test_an_unwritable_folder_is_exit_3_and_resume_finishes(gridrun):
    gridrun.run(jobs(FIRST), "--out", "out")
    outputs = gridrun.folder / "out/outputs"
    shutil.rmtree(outputs / "first")
    outputs.chmod(0o555)
    if subprocess.call(["test", "-w", outputs], preexec_fn=obey_permissions) == 0:
        pytest.skip("this user can write anywhere")
    for command in ["run job.yaml --device cpu --out out/outputs/new", "resume out"]:
        errors = gridrun(*command.split(), code=3, preexec_fn=obey_permissions).stderr
        assert "'out/outputs/" in errors
        assert "Permission denied" in errors
    outputs.chmod(0o755)
    gridrun("resume", "out")
    assert (outputs / "first/c.npy").exists()


@pytest.mark.parametrize(("options", "codes"), [([], [0] * 16), (["--out", "out"], [0] + [2] * 15)])
def test_sixteen_runs_at_once_never_share_a_folder(gridrun, options, codes):
    gridrun.write("job.yaml", jobs(FIRST))
    runs = [gridrun.start("run", "job.yaml", "--device", "cpu", "--json", *options) for _ in codes]
    documents = [json.loads(run.communicate()[0]) for run in runs]
    assert sorted(run.returncode for run in runs) == codes
    folders = {document["folder"] for document in documents if "folder" in document}
    assert [len(read_results(gridrun.folder / folder)) for folder in folders] == [1] * codes.count(
        0
    )
