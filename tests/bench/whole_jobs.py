"""Whole-process wall time of verified jobs, beside the CuPy and PyTorch scripts they replace."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PEER = Path(__file__).with_name("peer.py")
# A child's peak memory starts from its parent's, so a small parent does the measuring.
MEASURE_MEMORY = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass
class Job:
    label: str
    yaml: str
    peer: tuple[str, ...] = ()


FILES = "inputs: {a: {file: a.npy}, b: {file: b.npy}}"
SWEEP = "sweep: {seed: {from: 0, to: 999}}"
BIG = str(2**28)
RACES = [
    Job("`add`, 50,000", "op: add, shape: 50000", ("add", "50000", "1")),
    Job("1000 such cases", f"op: add, shape: 50000, {SWEEP}", ("add", "50000", "1000")),
    Job("`add`, 2^28", "op: add, shape: 2**28", ("add", BIG, "1")),
    Job("`add` of two 1 GiB `.npy`", f"op: add, {FILES}", ("add", BIG, "1", "a.npy", "b.npy")),
    Job("`matmul` f32, 8192", "op: matmul, shape: 8192", ("matmul", "8192", "1")),
    Job("the same, `sample`", "op: matmul, shape: 8192, verify: sample", ("matmul", "8192", "1")),
]
GROWTH = [
    Job("`add`, 2^28", "op: add, shape: 2**28"),
    Job("`add`, 10 x 2^28", "op: add, shape: 10 * 2**28"),
    Job("`matmul` f32, 8192", "op: matmul, shape: 8192"),
    Job("`matmul` bf16, 8192", "op: matmul, dtype: bf16, shape: 8192"),
]


def fresh_start() -> float:
    shutil.rmtree("out", ignore_errors=True)
    return time.perf_counter()


def seconds(command: list[str]) -> float:
    start = fresh_start()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def gridrun_command(program: str, job: Job) -> list[str]:
    Path("job.yaml").write_text(f"jobs: [{{{job.yaml}}}]\n")
    return [program, "run", "job.yaml", "--device", "gpu", "--out", "out"]


def last_result() -> dict[str, dict[str, float]]:
    line = Path("out/results.jsonl").read_text().splitlines()[-1]
    result: dict[str, dict[str, float]] = json.loads(line)
    return result


def write_input_files() -> None:
    for seed, name in enumerate(["a.npy", "b.npy"]):
        np.save(name, np.random.default_rng(seed).random(2**28, dtype=np.float32))
    os.sync()


def race(program: str, libraries: list[str], repeats: int, peer_repeats: int) -> None:
    columns = "".join(f" {library}, s | {library} / gridrun |" for library in libraries)
    print(f"| job | gridrun, s |{columns} stages, ms |")
    print("|---|--:|" + "--:|--:|" * len(libraries) + "---|")
    peers: dict[tuple[str, ...], float] = {}
    for job in RACES:
        ours = statistics.median(seconds(gridrun_command(program, job)) for _ in range(repeats))
        stages = ", ".join(f"{name} {ms:.3g}" for name, ms in last_result()["stage_ms"].items())
        cells = ""
        for library in libraries:
            key = (library, *job.peer)
            command = [sys.executable, str(PEER), *key[:4], "out", *key[4:]]
            if key not in peers:
                peers[key] = statistics.median(seconds(command) for _ in range(peer_repeats))
            cells += f" {peers[key]:.2f} | {peers[key] / ours:.2f} x |"
        print(f"| {job.label} | {ours:.2f} |{cells} {stages} |", flush=True)


def against_release(program: str, release: str, repeats: int) -> None:
    print("| job | gridrun, s | the release, s | ratio |\n|---|--:|--:|--:|")
    for job in RACES:
        turns = [
            [seconds(gridrun_command(version, job)) for version in (program, release)]
            for _ in range(repeats)
        ]
        ours, earlier = map(statistics.median, zip(*turns, strict=True))
        print(f"| {job.label} | {ours:.2f} | {earlier:.2f} | {ours / earlier:.2f} |", flush=True)


def growth(program: str) -> None:
    print("| job | seconds | peak host memory, MiB |\n|---|--:|--:|")
    for job in GROWTH:
        command = [sys.executable, "-S", "-c", MEASURE_MEMORY, *gridrun_command(program, job)]
        start = fresh_start()
        kib = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        print(f"| {job.label} | {time.perf_counter() - start:.2f} | {kib / 1024:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridrun", type=Path, default=Path("build/gridrun"))
    parser.add_argument("--peers", nargs="*", default=["cupy", "torch"])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peer-repeats", type=int, default=3)
    parser.add_argument("--only", choices=["race", "growth"])
    parser.add_argument("--release", type=Path, help="another gridrun, to race instead")
    options = parser.parse_args()
    release = options.release and str(options.release.resolve())
    program = str(options.gridrun.resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if release:
            write_input_files()
            against_release(program, release, options.repeats)
            return
        if options.only != "growth":
            write_input_files()
            for library in options.peers:  # fills the page cache, and CuPy's kernel cache
                seconds([sys.executable, str(PEER), library, "add", "8", "1", "out"])
            race(program, options.peers, options.repeats, options.peer_repeats)
            print()
        if options.only != "race":
            growth(program)


if __name__ == "__main__":
    main()
