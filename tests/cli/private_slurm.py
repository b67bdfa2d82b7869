"""A real Slurm of the tests' own: three nodes on loopback, each with two stand-in GPUs."""

import contextlib
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from support import ROOT, wait_until

SCRIPT = ROOT / "tests" / "cluster" / "slurm.sh"
PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged")
SETTINGS = """
MaxArraySize=4
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""


def is_installed():
    return all(shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin") for name in PROGRAMS)


def free_ports(count):
    """The first of `count` in a row, below those that the kernel hands out by itself."""
    while True:
        first = random.randrange(20000, 32000)
        with contextlib.suppress(OSError), contextlib.ExitStack() as held:
            for port in range(first, first + count):
                held.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return first


def eventually(condition):
    """Slow enough for a condition that starts a program."""
    return wait_until(condition, seconds=90, pause=0.1)


class Slurm:
    def __init__(self, settings=""):
        self.settings = SETTINGS + settings
        # Not under pytest's folder: munge's socket needs a short path that anyone may enter.
        self.folder = Path(tempfile.mkdtemp(prefix="gridrun-slurm-", dir="/tmp"))
        self.configuration = self.folder / "slurm.conf"
        foreign = ("SLURM", "SBATCH_", "SQUEUE_", "SCANCEL_", "SINFO_", "CUDA_VISIBLE_DEVICES")
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(foreign)
        }
        self.environment["SLURM_CONF"] = str(self.configuration)

    def __enter__(self):
        self("env", f"PORT={free_ports(4)}", f"EXTRA={self.settings}", SCRIPT, "up", self.folder)
        return self

    def __exit__(self, *_):
        self(SCRIPT, "down", self.folder)
        shutil.rmtree(self.folder)

    def __call__(self, *command):
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, check=False, timeout=120
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        return done.stdout.strip()

    def queue(self):
        return self("squeue", "--noheader", "--array", "--format=%i").split()

    def field(self, job, code):
        """One of squeue's fields, also of a job that has ended."""
        return self("squeue", "-h", "--states=all", f"--jobs={job}", f"--format={code}")

    def drain(self):
        eventually(lambda: not self.queue())

    def clear(self):
        self("scancel", "--quiet", f"--user={os.getuid()}")
        self.drain()

    def pid(self, daemon):
        return int((self.folder / f"{daemon}.pid").read_text())

    @contextlib.contextmanager
    def without(self, daemon, how=signal.SIGKILL):
        command_line = Path(f"/proc/{self.pid(daemon)}/cmdline")

        def is_gone():
            with contextlib.suppress(OSError):
                return not command_line.read_bytes()
            return True

        os.kill(self.pid(daemon), how)
        eventually(is_gone)
        try:
            yield
        finally:
            self(SCRIPT, "start", self.folder, daemon)
            eventually(lambda: self("sinfo", "-hN", "-pmain", "-o%T").split() == ["idle"] * 3)

    @contextlib.contextmanager
    def drained(self, node):
        self("scontrol", "update", f"nodename={node}", "state=drain", "reason=test")
        try:
            yield
        finally:
            self("scontrol", "update", f"nodename={node}", "state=resume")

    @contextlib.contextmanager
    def busy(self, node):
        job = self(
            "sbatch", "--parsable", "--exclusive", "-w", node, "-o/dev/null", "--wrap=sleep 600"
        )
        try:
            yield job
        finally:
            self("scancel", job)

    def impatient_environment(self):
        """For clients that give up on the controller after two seconds, not ten."""
        copy = self.folder / "impatient.conf"
        copy.write_text(self.configuration.read_text() + "\nMessageTimeout=2\n")
        return {**self.environment, "SLURM_CONF": str(copy)}


def journal_lines(run, key):
    """The whole lines of a run's journals that have `key`."""
    journals = sorted((run / "journal").glob("*.jsonl"))
    lines = [json.loads(line) for path in journals for line in path.read_bytes().split(b"\n")[:-1]]
    return [line for line in lines if key in line]


def attempts(run):
    return [line["attempt"] for line in journal_lines(run, "attempt") if "shard" in line["attempt"]]


def summary(run):
    return json.loads((run / "run.json").read_bytes())


def digests(results):
    return [(r["case"], r["status"], [o["digest"] for o in r["outputs"].values()]) for r in results]
