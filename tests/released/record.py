"""Records what a release writes and prints, for tests/cli/test_released.py to hold later ones to.

usage: record.py FOLDER, with that release's gridrun in PATH, on a machine with a GPU and nvcc.
"""

import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

JOBS = Path(__file__).resolve().parent / "jobs"
BUILTINS = ["jobs/builtins.yaml", "--device", "cpu"]


def gridrun(*arguments: str) -> str:
    return subprocess.run(
        ["gridrun", *arguments], capture_output=True, text=True, check=False
    ).stdout


def stop_in_pause(name: str, how: signal.Signals, *arguments: str) -> None:
    """Leaves a run half-finished, by a signal during its case `pause`."""
    log = Path("runs", name, "run.log")
    with subprocess.Popen(["gridrun", "run", *arguments, "--out", f"runs/{name}"]) as process:
        while not (log.exists() and "pause: kernel" in log.read_text()):
            time.sleep(0.01)
        time.sleep(0.2)
        process.send_signal(how)


def record_runs() -> None:
    gridrun("run", *BUILTINS, "--out", "runs/finished")
    gridrun("run", "jobs/own.yaml", "--out", "runs/own")
    gridrun(
        "run",
        *BUILTINS,
        "--fail-fast",
        "--only",
        "pinned",
        "--only",
        "timed",
        "--out",
        "runs/stopped",
    )
    stop_in_pause("killed", signal.SIGKILL, *BUILTINS)
    only = [
        "--only",
        "seeds[seed=2]",
        "--only",
        "seeds[seed=4]",
        "--only",
        "pause",
        "--only",
        "subsets",
    ]
    stop_in_pause("only", signal.SIGTERM, *BUILTINS, *only)
    stop_in_pause("all", signal.SIGKILL, "jobs/builtins.yaml", "--device", "all")
    stop_in_pause("own-killed", signal.SIGKILL, "jobs/own.yaml")
    gridrun("submit", *BUILTINS, "--shards", "3", "--dry-run", "--out", "runs/shards")
    gridrun("work", "runs/shards", "--shard", "1/3")


def record_answers() -> None:
    commands = [
        ["ops"],
        *(["check", f"jobs/{name}.yaml"] for name in ("builtins", "own", "ids")),
        *(["status", str(run)] for run in sorted(Path("runs").iterdir()) if run.name != "shards"),
        ["compare", "runs/finished", "runs/killed"],
        ["compare", "runs/all", "runs/finished", "--slower", "5%"],
    ]
    with Path("answers.jsonl").open("w") as answers:
        for command in commands:
            answer = json.loads(gridrun(*command, "--json"))
            answers.write(json.dumps({"command": command, "answer": answer}) + "\n")
    Path("finished.csv").write_text(gridrun("report", "runs/finished", "--csv", "-"))


def main() -> None:
    folder = Path(sys.argv[1])
    shutil.copytree(JOBS, folder / "jobs")
    with chdir(folder):
        record_runs()
        record_answers()
    shutil.rmtree(folder / "jobs")


if __name__ == "__main__":
    main()
