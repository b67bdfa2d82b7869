"""Times the merge and the reports of a fleet check of 1000 nodes with 8 GPUs each.

Its results are stand-ins: copies of a real run's on the CPU, with as many cases as `health` has.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

NODES = [f"n{number}" for number in range(1000)]
GPUS = 8
BAD_GPU = "GPU-n700-3"
JOB = "jobs: [{op: add, shape: 4000, keep: none, timing: auto, sweep: {seed: {from: 1, to: 15}}}]"
REQUEST = {"run_id": "0", "cpus": 1, "memory_mib": 1, "options": [], "deadline_seconds": 0}

Line = dict[str, Any]


def journal_of(shard: int, real: list[Line]) -> Iterator[Line]:
    node = NODES[shard]
    yield {"attempt": {**real[0]["attempt"], "shard": shard, "host": node}}
    for slot in range(GPUS):
        device = {"kind": "gpu", "name": "Stand-in", "uuid": f"GPU-{node}-{slot}", "index": slot}
        yield {"device": {"device": device, "slot": slot, "slots": GPUS, "driver": "580"}}
        changed = {"shard": shard, "slot": slot, "host": node, "node": node, "device": device}
        if device["uuid"] == BAD_GPU:
            changed.update(status="failed", reason="mismatch", message="1 element is wrong")
            changed["verify"] = {"mode": "full", "checked": 4000, "mismatches": 1}
        yield from ({**line, **changed} for line in real if "case" in line)
    yield real[-1]


def make_fleet(journals: Path) -> None:
    [journal] = journals.glob("*.jsonl")
    real = [json.loads(line) for line in journal.read_text().splitlines()]
    journal.unlink()
    manifest = json.loads((journals / "manifest.json").read_text())
    manifest.update(device="all", shards=len(NODES), nodes=NODES, cluster=REQUEST)
    (journals / "manifest.json").write_text(json.dumps(manifest))
    for shard in range(len(NODES)):
        lines = (json.dumps(line, separators=(",", ":")) for line in journal_of(shard, real))
        (journals / f"{shard}.jsonl").write_text("".join(line + "\n" for line in lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridrun", type=Path, default=Path("build/gridrun"))
    program = parser.parse_args().gridrun.resolve()
    os.environ["PATH"] = ""  # keeps any Slurm out of it
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("job.yaml").write_text(JOB)
        first = [str(program), "run", "job.yaml", "--device=cpu", "--out=run"]
        subprocess.run(first, check=True, stdout=subprocess.DEVNULL)
        make_fleet(Path("run/journal"))
        print("| command | seconds |\n|---|--:|")
        for command in ("work run --merge", "report run --html run.html", "status run --brief"):
            start = time.perf_counter()
            done = subprocess.run([program, *command.split()], check=False, capture_output=True)
            print(f"| `{command}` | {time.perf_counter() - start:.1f} |", flush=True)
        if BAD_GPU.encode() not in done.stdout or BAD_GPU not in Path("run.html").read_text():
            raise SystemExit(f"the bad GPU was not named: {done.stderr.decode()}")


if __name__ == "__main__":
    main()
