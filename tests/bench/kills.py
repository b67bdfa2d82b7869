#!/usr/bin/env python3
"""Kills runs with SIGKILL at seeded moments, resumes them, and compares with an undisturbed run."""

import argparse
import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

JOBS = """\
jobs:
  - op: add
    inputs: {a: {uniform: [0, 9], save: a.bin}}
    sweep: {shape: [1, 1000, 300000], dtype: [f32, bf16, i64, u8]}
  - op: square
    shape: [50, 70]
    sweep: {outputs.c: [c.csv, c.txt], seed: {from: 1, to: 4}}
  - op: matmul
    shape: 65
    sweep: {dtype: [f32, f64, i32], keep: [all, none]}
  - op: subset_sums
    sweep: {shape: {from: 10, to: 15}}
"""
VICTIMS = ("supervisor", "worker")
COMPARED_FIELDS = ("case", "status", "reason", "verify", "inputs", "outputs")


@dataclass(frozen=True)
class Bench:
    program: Path
    device: str
    folder: Path

    @property
    def out(self) -> Path:
        return self.folder / "out"

    def start(self) -> subprocess.Popen[bytes]:
        """Returns once the run exists. A kill before that leaves nothing to resume."""
        shutil.rmtree(self.out, ignore_errors=True)
        command = [str(self.program), "run", "job.yaml", "--device", self.device, "--out", "out"]
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=self.folder, stdout=quiet, stderr=quiet)
        while not (self.out / "journal/manifest.json").exists() and process.poll() is None:
            time.sleep(0.0005)
        return process

    def resume(self, *options: str) -> int:
        command = [str(self.program), "resume", str(self.out), *options]
        return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode

    def journal_lines(self) -> int:
        return sum(path.read_bytes().count(b"\n") for path in self.out.glob("journal/*.jsonl"))

    def journalled(self) -> list[tuple[str, str]]:
        """The case and status of every whole result line."""
        journals = (path.read_bytes() for path in self.out.glob("journal/*.jsonl"))
        lines = [json.loads(line) for journal in journals for line in journal.split(b"\n")[:-1]]
        return [(line["case"], line["status"]) for line in lines if "case" in line]

    def end_state(self) -> dict[str, object]:
        results = map(json.loads, (self.out / "results.jsonl").read_bytes().splitlines())
        outputs = (path for path in self.out.glob("outputs/**/*") if path.is_file())
        return {
            "results": [[result[field] for field in COMPARED_FIELDS] for result in results],
            "output files": {path: path.read_bytes() for path in outputs},
            "folder's entries": sorted(os.listdir(self.out)),
            "passes": Counter(case for case, status in self.journalled() if status == "passed"),
        }


def parent_of(pid: int) -> int | None:
    """None for a process that has ended."""
    with contextlib.suppress(OSError):
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
        return None if state == "Z" else int(parent)
    return None


def children_of(parent: int) -> list[int]:
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return [pid for pid in pids if parent_of(pid) == parent]


def all_end(pids: list[int]) -> bool:
    deadline = time.monotonic() + 30
    while any(parent_of(pid) is not None for pid in pids):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


def kill_during_run(bench: Bench, victim: str, lines: int, delay: float) -> list[int] | None:
    """Returns the run's workers, or None if the victim was gone before the kill.

    The delay counts from a line of the journal, so that kills cover the whole run under any load.
    """
    process = bench.start()
    workers = children_of(process.pid)
    while bench.journal_lines() < lines and process.poll() is None:
        time.sleep(0.0002)
    time.sleep(delay)
    if victim == "supervisor":
        process.kill()
        return workers if process.wait() == -signal.SIGKILL else None
    targets = [pid for pid in workers if parent_of(pid) == process.pid]
    for pid in targets:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()
    return targets or None


def problems_after(
    bench: Bench, victim: str, workers: list[int], want: dict[str, object]
) -> list[str]:
    if not all_end(workers):
        return ["a worker outlived the run"]
    failures = sum(status == "failed" for _, status in bench.journalled())
    if failures > (victim == "worker"):
        return [f"{failures} cases failed"]
    if code := bench.resume(*["--failed"] * failures):
        return [f"resume gave exit {code}"]
    return [f"the {what} differ" for what, got in bench.end_state().items() if got != want[what]]


def measure(bench: Bench, runs: int, seed: int) -> bool:
    (bench.folder / "job.yaml").write_text(JOBS)
    process = bench.start()
    started = time.monotonic()
    if process.wait() != 0:
        sys.exit("the undisturbed run failed")
    span = time.monotonic() - started
    want = bench.end_state()
    cases, all_lines = len(bench.journalled()), bench.journal_lines()

    generator = random.Random(seed)
    progress: dict[str, list[int]] = {victim: [] for victim in VICTIMS}
    same: Counter[str] = Counter()
    for run in range(runs):
        victim = VICTIMS[run % 2]
        lines, delay = generator.randint(0, all_lines), generator.uniform(0, span / cases)
        while (workers := kill_during_run(bench, victim, lines, delay)) is None:
            lines, delay = max(lines - 1, 0), delay / 2
        progress[victim].append(sum(status == "passed" for _, status in bench.journalled()))
        problems = problems_after(bench, victim, workers, want)
        for problem in problems:
            print(f"run {run}, {victim} killed after line {lines}: {problem}", file=sys.stderr)
        same[victim] += not problems

    print(f"| killed | runs | cases of {cases} passed before `resume` | ended as if undisturbed |")
    print("|---|---|---|---|")
    for victim, passes in progress.items():
        spread = f"{min(passes, default=0)} to {max(passes, default=0)}"
        print(f"| {victim} | {len(passes)} | {spread} | {same[victim]} |")
    return same.total() == runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridrun", type=Path, default=Path("build/gridrun"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.gridrun.resolve(), options.device, Path(folder))
        return 0 if measure(bench, options.runs, options.seed) else 1


if __name__ == "__main__":
    sys.exit(main())
