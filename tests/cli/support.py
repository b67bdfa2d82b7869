"""What the tests of the command line share."""

import json
import subprocess
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Gridrun:
    def __init__(self, program, folder, environment):
        self.program = program
        self.folder = folder
        self.environment = environment

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            **{
                "cwd": self.folder,
                "env": self.environment,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
                "encoding": "utf-8",
                "errors": "replace",
                **options,
            },
        )

    def __call__(self, *arguments, code=0, **options):
        """Runs a command to its end and checks its exit code, unless that is None."""
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(timeout=300)
            finally:
                process.kill()
        assert code is None or process.returncode == code, f"{process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def json(self, command, *arguments, **options):
        return json.loads(self(command, "--json", *arguments, **options).stdout)

    def run(self, job_text, *arguments, device="cpu", **options):
        """Runs a job file's text, and returns its results by case."""
        job = self.write("job.yaml", job_text)
        document = self.json("run", job, "--device", device, *arguments, **options)
        return {result["case"]: result for result in document["results"]}


def read_results(run_folder):
    return [json.loads(line) for line in (run_folder / "results.jsonl").read_bytes().splitlines()]


def wait_until(condition, seconds=60, pause=0.005):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value
