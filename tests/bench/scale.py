#!/usr/bin/env python3
"""Measures how gridrun copes with many cases and large tables, and how fast it starts and stops."""

import argparse
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float


@dataclass(frozen=True)
class Row:
    what: str
    value: float
    unit: str
    most: float | None = None
    cpu_seconds: float | None = None

    def is_met(self) -> bool:
        return self.most is None or self.value <= self.most

    def text(self) -> str:
        verdict = "" if self.is_met() else " (MISSED)"
        target = "" if self.most is None else f"{self.most:g} {self.unit}{verdict}"
        cpu = "" if self.cpu_seconds is None else f"{self.cpu_seconds:.3f} s"
        return f"| {self.what} | {self.value:.2f} {self.unit} | {target} | {cpu} |"


@dataclass(frozen=True)
class Bench:
    program: Path
    device: str
    folder: Path

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        command = [str(self.program), *arguments]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)

    def cost(self, *arguments: str) -> Cost:
        started = time.perf_counter()
        process = self.start(*arguments)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            sys.exit(f"gridrun {' '.join(arguments)} gave exit {process.returncode}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def median_cost(self, repeats: int, *arguments: str) -> Cost:
        costs = [self.cost(*arguments) for _ in range(repeats)]
        middle = statistics.median_low(cost.seconds for cost in costs)
        return next(cost for cost in costs if cost.seconds == middle)

    def job(self, keys: str) -> str:
        (self.folder / "job.yaml").write_text(f"jobs: [{{{keys}}}]\n")
        return "job.yaml"

    def tiny_cases(self, count: int) -> str:
        sweep = f"{{seed: {{from: 1, to: {count // 100}}}, params.n: {{from: 1, to: 100}}}}"
        return self.job(f"op: add, shape: n, keep: none, sweep: {sweep}")


def starting(bench: Bench) -> Iterator[Row]:
    job = bench.job("op: add, shape: 1000")
    for what, arguments in [("`--help`", ["--help"]), ("`check` of one case", ["check", job])]:
        cost = bench.median_cost(21, *arguments)
        yield Row(what, cost.seconds * 1e3, "ms", 30, cost.cpu_seconds)


def checking(bench: Bench) -> Iterator[Row]:
    cost = bench.cost("check", bench.tiny_cases(1_000_000))
    yield Row("`check` of 1,000,000 cases", cost.seconds, "s", 10, cost.cpu_seconds)
    yield Row("its peak memory", cost.peak_mib, "MiB", 1024)


def running(bench: Bench) -> Iterator[Row]:
    seconds = []
    for count in (10_000, 100_000):
        cost = bench.cost("run", bench.tiny_cases(count), "--device", bench.device)
        seconds.append(cost.seconds)
        yield Row(f"`run` of {count:,} tiny cases", cost.seconds, "s", None, cost.cpu_seconds)
    yield Row("the second against the first", seconds[1] / seconds[0], "x", 12)


def stopping(bench: Bench) -> Iterator[Row]:
    job = bench.tiny_cases(100_000)
    process = bench.start("run", job, "--device", bench.device, "--out", "stopped")
    log = bench.folder / "stopped/run.log"
    while process.poll() is None and not (log.exists() and ": passed" in log.read_text()):
        time.sleep(0.01)
    started = time.perf_counter()
    process.terminate()
    if process.wait() != 128 + signal.SIGTERM:
        sys.exit(f"an interrupted run gave exit {process.returncode}")
    yield Row("TERM to exit, with 100,000 cases", time.perf_counter() - started, "s", 2)


def copy_results(bench: Bench, run: str, count: int) -> None:
    """Finishes a run of `tiny_cases(count)` by copying its first result, which takes far less."""
    process = bench.start("run", bench.tiny_cases(count), "--device", bench.device, "--out", run)
    log = bench.folder / run / "run.log"
    while process.poll() is None and not (log.exists() and log.read_text().count(": passed") > 1):
        time.sleep(0.01)
    process.kill()
    process.wait()
    (journal,) = (bench.folder / run / "journal").glob("*.jsonl")
    *opening, first = journal.read_text().splitlines()[:3]
    common = first[first.index('"shard":') :]
    with journal.open("w") as lines:
        lines.writelines(line + "\n" for line in opening)
        for index in range(count):
            seed, n = index // 100 + 1, index % 100 + 1
            lines.write(
                f'{{"case":"add[seed={seed},params.n={n}]","job":"add",'
                f'"sweep":{{"seed":{seed},"params.n":{n}}},"index":{index},{common}\n'
            )


def looking(bench: Bench) -> Iterator[Row]:
    for run in ("baseline", "tonight"):
        copy_results(bench, run, 1_000_000)
    for arguments in (["status", "tonight"], ["compare", "baseline", "tonight"]):
        cost = bench.cost(*arguments)
        yield Row(f"`{arguments[0]}` of 1,000,000 cases", cost.seconds, "s", None, cost.cpu_seconds)
        yield Row("its peak memory", cost.peak_mib, "MiB", 2048)


def reading(bench: Bench) -> Iterator[Row]:
    generator = random.Random(1)
    rows = (",".join(f"{generator.uniform(1, 9):.7f}" for _ in range(100)) for _ in range(1000))
    megabyte = "".join(row + "\n" for row in rows)
    with (bench.folder / "table.csv").open("w") as table:
        table.writelines([megabyte] * 100)
    job = bench.job("op: square, inputs: {a: {file: table.csv}}")
    cost = bench.median_cost(3, "check", job)
    yield Row("`check` that parses a 100 MB CSV", cost.seconds, "s", 2, cost.cpu_seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridrun", type=Path, default=Path("build/gridrun"))
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    print("| what | measured | at most | CPU time |\n|---|---|---|---|")
    all_met = True
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.gridrun.resolve(), options.device, Path(folder))
        for section in (starting, checking, running, stopping, looking, reading):
            for row in section(bench):
                print(row.text(), flush=True)
                all_met &= row.is_met()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
