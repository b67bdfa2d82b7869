"""Whether `compare --slower` tells a slower kernel from noise, and how busy a soak keeps a GPU."""

import argparse
import itertools
import json
import os
import subprocess
import tempfile
from pathlib import Path

KERNEL = """
__global__ void settle(const float* x, float* y, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = x[i];
  for (int step = 0; step < steps; ++step) value = value * 0.5f + 1;
  y[i] = value;
}
"""
TIMED = """
defaults: {timing: auto, keep: none}
jobs:
  - name: own
    kernel: {file: settle.cu, name: settle}
    params: {steps: 4000}
    shape: 2**22
    inputs: [x]
    args: [x, y, steps]
    launch: {block: 256}
    expect: {y: {formula: 2}}
  - {op: add, shape: 2**26}
  - {op: matmul, shape: 4096, verify: sample}
"""
SOAKED = """
jobs:
  - {op: matmul, shape: 8192, verify: sample, keep: none, soak: 3s, sweep: {dtype: [f32, bf16]}}
"""
EXIT_SLOWER = 4


def run(program: str, job: str, out: str, *options: str) -> None:
    command = [program, "run", job, "--device", "gpu", "--out", out, *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def trips(program: str, baseline: str, other: str) -> bool:
    command = [program, "compare", baseline, other, "--slower", "5%"]
    code = subprocess.run(command, check=False, stdout=subprocess.DEVNULL).returncode
    if code not in (0, EXIT_SLOWER):
        raise SystemExit(f"compare ended with {code}")
    return code == EXIT_SLOWER


def slower_table(program: str) -> None:
    Path("settle.cu").write_text(KERNEL)
    Path("timed.yaml").write_text(TIMED)
    same = [f"same{repeat}" for repeat in range(10)]
    caught = 0
    for name in same:
        run(program, "timed.yaml", name)
        run(program, "timed.yaml", f"{name}-own", "--only", "own")
        run(program, "timed.yaml", f"{name}-slow", "--only", "own", "--set", "params.steps=4400")
        caught += trips(program, f"{name}-own", f"{name}-slow")
    pairs = list(itertools.permutations(same, 2))
    alarms = sum(trips(program, *pair) for pair in pairs)
    print("| `compare --slower 5%` | tripped |\n|---|--:|")
    print(f"| ten repeats of three timed cases, each against each | {alarms} of {len(pairs)} |")
    print(f"| a kernel given 10% more work | {caught} of {len(same)} |")


def soak_table(program: str) -> None:
    Path("soaked.yaml").write_text(SOAKED)
    run(program, "soaked.yaml", "soaked")
    print("| soak of `matmul`, 8192 | launches | share of the time in that kernel |\n|---|--:|--:|")
    for line in Path("soaked/results.jsonl").read_text().splitlines():
        result = json.loads(line)
        print(
            f"| {result['dtype']} | {result['soak']['launches']} | {result['soak']['busy']:.1%} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridrun", type=Path, default=Path("build/gridrun"))
    program = str(parser.parse_args().gridrun.resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        slower_table(program)
        print()
        soak_table(program)


if __name__ == "__main__":
    main()
