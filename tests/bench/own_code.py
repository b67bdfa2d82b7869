"""What a launcher, a NumPy reference, a command and an edit add to a run of one's own code."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "jobs"
SOURCE = """
__global__ void twice(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}
void launch_twice(const float* x, float* y, int n) { twice<<<(n + 255) / 256, 256>>>(x, y, n); }
"""
COMMON = {"shape": 1000, "inputs": ["x"], "args": ["x", "y", 1000], "keep": "none"}
FORMULA = {"expect": {"y": {"formula": "2 * x"}}}
KERNEL = {"kernel": {"file": "twice.cu", "name": "twice"}, "launch": {"block": 256}, **COMMON}
CASES: dict[str, dict[str, object]] = {
    "a kernel": {**KERNEL, **FORMULA},
    "a launcher": {"kernel": {"file": "twice.cu", "name": "launch_twice"}, **COMMON, **FORMULA},
    "a kernel, checked by NumPy": {**KERNEL, "expect": {"y": {"numpy": "2 * x"}}},
    "the `command` `true`": {"command": ["true"]},
}
MORE_CASES = 100


def seconds(command: list[str | Path], before: Callable[[], object] = lambda: None) -> float:
    times = []
    for _ in range(3):
        shutil.rmtree("runs", ignore_errors=True)
        before()
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def write_job(job: dict[str, object], cases: int) -> Path:
    swept = {**job, "sweep": {"seed": {"from": 1, "to": cases}}}
    Path("job.yaml").write_text(json.dumps({"python": sys.executable, "jobs": [swept]}))
    return Path("job.yaml")


def edit() -> None:
    Path("twice.cu").write_text(f"{SOURCE}// {time.time_ns()}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridrun", type=Path, default=Path("build/gridrun"))
    run: list[str | Path] = [parser.parse_args().gridrun.resolve(), "run"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = folder
        edit()
        print("| what | measured |\n|---|---|")
        for name, job in CASES.items():
            few, many = (seconds([*run, write_job(job, count)]) for count in (1, 1 + MORE_CASES))
            print(f"| one more case of {name} | {(many - few) / MORE_CASES * 1e3:.1f} ms |")
        program = seconds([*run, EXAMPLES / "programs/vector_add.cu", "--device", "cpu"])
        print(f"| `vector_add.cu` on the CPU, once it is compiled | {program:.2f} s |")
        edited = seconds([*run, write_job(CASES["a launcher"], 1)], edit)
        bare = seconds(["nvcc", "-O2", "-arch=sm_90", "-shared", "-Xcompiler=-fPIC", "twice.cu"])
        print(f"| a run after an edit; nvcc alone | {edited:.2f} s; {bare:.2f} s |")


if __name__ == "__main__":
    main()
