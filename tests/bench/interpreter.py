"""Times the PTX interpreter on five kinds of kernel, and measures its memory."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

KERNELS = {
    "naive product, 256^3": ("naive", 256),
    "product through shared memory, 256^3": ("shared", 256),
    "product in 8 x 8 register tiles, 512^3": ("tiled", 512),
    "saxpy, 2^22": ("saxpy", 2**22),
    "tree reduction, 2^22": ("reduce", 2**22),
}
RATES = "{:.2f} | {:.1f} | {:.1f} |"


@dataclass
class Run:
    seconds: float
    instructions: int
    peak_bytes: int

    @property
    def rate(self) -> float:
        return self.instructions / self.seconds / 1e9


def build(runtime_folder: Path, scratch: Path) -> Path:
    program = scratch / "interpreter"
    source = Path(__file__).with_suffix(".cu")
    flags = ["-O2", "-gencode=arch=compute_90,code=compute_90", "--no-compress", "-cudart=none"]
    links = ["-cudadevrt=none", f"-L{runtime_folder}", "-lgridrun_runtime"]
    subprocess.run(["nvcc", str(source), *flags, *links, "-o", str(program)], check=True)
    return program


def run(program: Path, runtime_folder: Path, kernel: str, size: int, threads: int) -> Run:
    report = Path(tempfile.mkdtemp(dir=program.parent)) / "report.json"
    environment = {
        **os.environ,
        "LD_LIBRARY_PATH": f"{runtime_folder}:{os.environ.get('LD_LIBRARY_PATH', runtime_folder)}",
        "GRIDRUN_REPORT_FILE": str(report),
        "OMP_NUM_THREADS": str(threads),
    }
    with subprocess.Popen(
        [program, kernel, str(size)], env=environment, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    outcome = json.loads(report.read_text())
    assert status == 0 and not outcome["findings"], f"{kernel} is wrong: {outcome}"
    return Run(float(printed), outcome["thread_instructions"], usage.ru_maxrss * 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridrun", type=Path, required=True)
    runtime_folder = parser.parse_args().gridrun.resolve().parent
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        program = build(runtime_folder, Path(scratch))

        def best(kernel: str, size: int, threads: int) -> Run:
            runs = [run(program, runtime_folder, kernel, size, threads) for _ in range(3)]
            return min(runs, key=lambda it: it.seconds)

        # What the cores can do with nothing shared. Virtual ones often slow each other.
        def rate_apart(kernel: str, size: int) -> float:
            with ThreadPoolExecutor(cores) as pool:
                runs = pool.map(partial(run, program, runtime_folder, kernel, size), [1] * cores)
                return sum(it.rate for it in runs)

        together = f"on {cores} cores | as {cores} processes"
        print(f"| kernel | seconds on 1 core | G instructions/s | {together} |")
        print("|---|--:|--:|--:|--:|")
        rates = []
        for name, (kernel, size) in KERNELS.items():
            one = best(kernel, size, 1)
            # Eight times the work, so that every core has enough blocks.
            larger = size * (8 if size > 4096 else 2)
            rates.append((one.rate, best(kernel, larger, cores).rate, rate_apart(kernel, larger)))
            print(f"| {name} | {one.seconds:.2f} |", RATES.format(*rates[-1]))
        means = map(statistics.geometric_mean, zip(*rates, strict=True))
        print("| geometric mean | |", RATES.format(*means), end="\n\n")
        for kernel, element_bytes in (("saxpy", 4), ("bytes", 1), ("flags", 4)):
            for mib in (16, 160):
                done = run(program, runtime_folder, kernel, (mib << 20) // element_bytes, cores)
                peak = f"{done.peak_bytes >> 20} MiB at the peak, of {12 * mib + 200} allowed"
                print(f"{kernel} writing {mib} MiB in place: {peak}; {done.seconds:.2f} s")


if __name__ == "__main__":
    main()
