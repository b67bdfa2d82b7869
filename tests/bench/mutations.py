"""Plants small mistakes in the example kernels, one at a time, and lists those that still pass.

No mutation can keep a loop from ending. It also runs the unchanged examples on many seeds, where
none may fail.
"""

import argparse
import collections
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

EXAMPLES = Path(__file__).resolve().parents[2] / "jobs"

# For each job: the file, then the text whose first occurrence is replaced, and by what.
MUTATIONS: dict[str, list[tuple[str, str, str]]] = {
    "saxpy": [
        ("saxpy.cu", "if (i < n)", "if (i <= n)"),
        ("saxpy.cu", "if (i < n)", "if (i < n - 1)"),
        ("saxpy.cu", "if (i < n)", "if (i > 0 && i < n)"),
        ("saxpy.cu", "if (i < n) ", ""),
        ("saxpy.cu", "x[i] + y[i]", "x[i] - y[i]"),
        ("saxpy.cu", "x[i] + y[i]", "x[i]"),
        ("saxpy.cu", "alpha * x[i]", "int(alpha) * x[i]"),
        ("saxpy.cu", "alpha * x[i]", "alpha * 1.001f * x[i]"),
        ("saxpy.cu", "alpha * x[i]", "alpha * x[i + 1]"),
        ("saxpy.cu", "alpha * x[i]", "alpha * fabsf(x[i])"),
        ("saxpy.cu", "blockDim.x", "gridDim.x"),
    ],
    "reduce": [
        ("reduce.cu", "own = 0", "own = 1"),
        ("reduce.cu", "i < n;", "i <= n;"),
        ("reduce.cu", "i < n;", "i < n - 1;"),
        ("reduce.cu", "own += x[i]", "own = x[i]"),
        ("reduce.cu", "% 32 == 0", "% 64 == 0"),
        ("reduce.cu", "atomicAdd(total, own)", "*total += own"),
        ("warp.cuh", "distance = 16", "distance = 8"),
        ("warp.cuh", "distance > 0", "distance > 1"),
    ],
    "transpose": [
        ("transpose.cu", "__syncthreads();", ""),
        ("transpose.cu", "top + y < rows; y += blockDim.y", "top + y <= rows; y += blockDim.y"),
        ("transpose.cu", "top + y < rows; y += blockDim.x", "top + y <= rows; y += blockDim.x"),
        ("transpose.cu", " && left + x < columns; x += blockDim.y", "; x += blockDim.y"),
        ("transpose.cu", "= tile[y][x]", "= tile[x][y]"),
        ("transpose.cu", "(left + x) * rows", "(left + x) * columns"),
        ("transpose.cu", "[TILE + 1]>", "[TILE + 2]>"),
        ("transpose.cu", "[TILE + 1]>", "[TILE - 1]>"),
    ],
    "convolution": [
        ("convolution.cu", "x >= width", "x > width"),
        ("convolution.cu", "y >= height", "y > height"),
        ("convolution.cu", "max(y - radius, 0)", "max(y - radius, -1)"),
        ("convolution.cu", "height - 1", "height"),
        ("convolution.cu", "width - 1", "width"),
        ("convolution.cu", "u <= min", "u < min"),
        ("convolution.cu", "[v - y + radius]", "[y - v + radius]"),
        ("convolution.cu", "float sum", "int sum"),
    ],
    "softmax": [
        ("softmax.cu", "= -INFINITY", "= 0"),
        ("softmax.cu", "greatest = warp_max(greatest);", ""),
        ("softmax.cu", "sum = warp_sum(sum);", ""),
        ("softmax.cu", "j < columns; j += 32) sum", "j < columns - 1; j += 32) sum"),
        ("softmax.cu", "j < columns; j += 32) y", "j <= columns; j += 32) y"),
        ("softmax.cu", "/ sum;", "/ (sum + 1e-3f);"),
        ("softmax.cu", "logf(sum)", "log2f(sum)"),
        ("softmax.cu", "threadIdx.x == 0", "threadIdx.x == 32"),
    ],
    "matmul": [
        ("matmul.cu", "T(0);\n    __syncthreads();", "T(0);"),
        ("matmul.cu", "[i][x];\n    __syncthreads();", "[i][x];"),
        ("matmul.cu", "row < m && start + x < k", "row < m"),
        ("matmul.cu", "column < n && start + y < k", "column < n"),
        ("matmul.cu", "row < m && start + x < k", "start + x < k"),
        ("matmul.cu", "start < k;", "start + Tile <= k;"),
        ("matmul.cu", "T sum = 0", "float sum = 0"),
        ("matmul.cu", "if (row < m && column < n)", "if (row < m)"),
    ],
}


def results_of(program: str, job_file: Path, *options: str) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as runs:
        command = [program, "run", str(job_file), "--json", "--out", f"{runs}/run", *options]
        done = subprocess.run([*command, "--set", "keep=none"], stdout=subprocess.PIPE, check=False)
    results: list[dict[str, Any]] = json.loads(done.stdout)["results"]
    return results


def write_mutants(folder: Path) -> dict[str, str]:
    """Writes one job for each mutation, and says what each job's is."""
    examples = yaml.safe_load((EXAMPLES / "kernels/kernels.yaml").read_text())["jobs"]
    jobs: list[dict[str, Any]] = []
    changes = {}
    for job in examples:
        for file, old, new in MUTATIONS.get(job["name"], []):
            name = f"{job['name']}-{len(jobs)}"
            source = shutil.copytree(EXAMPLES / "kernels", folder / name) / file
            if old not in source.read_text():
                raise SystemExit(f"{file} no longer has {old!r}")
            source.write_text(source.read_text().replace(old, new, 1))
            kernel = {**job["kernel"], "file": f"{name}/{job['kernel']['file']}"}
            jobs.append({**job, "name": name, "kernel": kernel})
            if job["name"] == "matmul":
                jobs[-1]["sweep"] = {**job["sweep"], "params.tile": [16]}
            changes[name] = f"{file}: {old!r} -> {new!r}"
    (folder / "mutants.yaml").write_text(yaml.safe_dump({"jobs": jobs}, sort_keys=False))
    return changes


def report_mutations(program: str, device: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        changes = write_mutants(Path(folder))
        results = results_of(program, Path(folder) / "mutants.yaml", *device)
    caught = {result["job"]: result["reason"] for result in results if result["reason"]}
    print(f"{len(caught)} of {len(changes)} mutations caught:")
    print(
        *(f"  {n} {reason}" for reason, n in collections.Counter(caught.values()).items()), sep="\n"
    )
    print("missed:", *(text for name, text in changes.items() if name not in caught), sep="\n  ")


def report_seeds(program: str, device: list[str], seeds: int) -> None:
    # The other examples pin digests, which hold for one seed.
    for file in ("kernels/kernels.yaml", "quickstart.yaml"):
        with tempfile.TemporaryDirectory() as folder:
            copy = shutil.copytree(EXAMPLES, Path(folder) / "jobs") / file
            document = yaml.safe_load(copy.read_text())
            for job in document["jobs"]:
                job.pop("timing", None)
                job["sweep"] = {**job.get("sweep", {}), "seed": {"from": 1, "to": seeds}}
            copy.write_text(yaml.safe_dump(document, sort_keys=False))
            results = results_of(program, copy, *device)
        failed = [result["case"] for result in results if result["status"] != "passed"]
        margin = max(result["verify"]["margin"] or 0 for result in results)
        print(f"{file}: {len(results)} cases, largest margin {margin}, not passed: {failed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridrun", default="build/gridrun")
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--seeds", type=int, default=100, help="0 leaves that part out")
    arguments = parser.parse_args()
    device = ["--device", arguments.device]
    report_mutations(arguments.gridrun, device)
    if arguments.seeds:
        report_seeds(arguments.gridrun, device, arguments.seeds)


if __name__ == "__main__":
    main()
