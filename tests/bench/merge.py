"""Times the merge of 1000 journals of 100 cases each, and prints a Markdown table.

One shard really runs. The other journals are copies of its own, renumbered.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

SHARDS = 1000
CASES_PER_SHARD = 100
CASES = SHARDS * CASES_PER_SHARD
REPEATS = 3
JOB = f"""
jobs:
  - {{name: sum, op: add, shape: 16, keep: none, sweep: {{seed: {{from: 0, to: {CASES - 1}}}}}}}
"""


def call(program: Path, *arguments: str | Path) -> None:
    # An empty PATH keeps any Slurm out of it.
    environment = {**os.environ, "PATH": ""}
    subprocess.run([program, *arguments], env=environment, stdout=subprocess.DEVNULL, check=True)


def copy_journal(run: Path) -> None:
    [journal] = (run / "journal").glob("*.jsonl")
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    results = [line for line in lines if "case" in line]
    manifest = json.loads((run / "journal" / "manifest.json").read_text())
    cases: list[list[int]] = [[] for _ in range(SHARDS)]
    for index, shard in enumerate(manifest["shard_of_case"]):
        cases[shard].append(index)
    for shard in range(1, SHARDS):
        lines[0]["attempt"]["shard"] = shard
        for result, index in zip(results, cases[shard], strict=True):
            result.update(
                case=f"sum[seed={index}]", sweep={"seed": index}, index=index, shard=shard
            )
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
        journal.with_stem(f"{journal.stem}-{shard}").write_text(text)


def time_merge(program: Path, run: Path) -> float:
    (run / "results.jsonl").unlink()
    start = time.perf_counter()
    call(program, "work", run, "--merge")
    seconds = time.perf_counter() - start
    with (run / "results.jsonl").open() as merged:
        if [json.loads(line)["index"] for line in merged] != list(range(CASES)):
            raise SystemExit("the merged results are not the run's cases, in order")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[2] / "build" / "gridrun"
    parser.add_argument("--gridrun", type=Path, default=default, help="the program to time")
    program = parser.parse_args().gridrun.resolve()
    with tempfile.TemporaryDirectory() as folder:
        job, run = Path(folder, "job.yaml"), Path(folder, "run")
        job.write_text(JOB)
        call(
            program, "submit", job, "--dry-run", "--device=cpu", f"--shards={SHARDS}", "--out", run
        )
        call(program, "work", run, f"--shard=0/{SHARDS}")
        copy_journal(run)
        times = [time_merge(program, run) for _ in range(REPEATS)]
        megabytes = (run / "results.jsonl").stat().st_size / 1e6
    print(f"| merge | results.jsonl | median of {REPEATS} | slowest | target |")
    print("|---|---|---|---|---|")
    print(
        f"| {SHARDS} journals of {CASES_PER_SHARD} cases | {megabytes:.0f} MB "
        f"| {statistics.median(times):.2f} s | {max(times):.2f} s | under 5 s |"
    )


if __name__ == "__main__":
    main()
