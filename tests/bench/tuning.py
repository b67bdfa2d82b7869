"""How long tuning jobs/kernels/tune.yaml takes, beside Kernel Tuner on the same variants."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

EXAMPLES = Path(__file__).resolve().parents[2] / "jobs" / "kernels"
TUNED = ["bm", "bn", "bk", "tm", "tn"]
SIZE = 4096

Result = dict[str, Any]


def print_row(tuner: str, seconds: float, times: list[float], parts: Counter[str]) -> None:
    where = ", ".join(f"{name} {ms / 1e3:.1f}" for name, ms in parts.most_common() if ms >= 100)
    print(f"| {tuner} | {len(times)} | {seconds:.1f} | {min(times):.3f} | {where} |", flush=True)


def tune_with_gridrun(program: Path, folder: Path) -> list[Result]:
    command = [str(program), "run", f"{EXAMPLES}/tune.yaml", "--device=gpu", f"--out={folder}/run"]
    start = time.perf_counter()
    subprocess.run([*command, "--set", f"params.n={SIZE}"], check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    lines = (folder / "run" / "results.jsonl").read_text().splitlines()
    results: list[Result] = [json.loads(line) for line in lines]
    parts: Counter[str] = Counter()
    for result in results:
        parts.update({name: ms for name, ms in result["stage_ms"].items() if name != "total"})
    times = [result["kernel_ms"]["median"] for result in results if result["status"] == "passed"]
    print_row("gridrun", seconds, times, parts)
    return results


def tune_with_peer(points: set[tuple[int, ...]]) -> None:
    """Its time starts after its import, and it checks each variant once, against NumPy."""
    from kernel_tuner import tune_kernel  # type: ignore[import-not-found]  # noqa: PLC0415

    def threads(bm: int, bn: int, _bk: int, tm: int, tn: int) -> int:
        return (bm // tm) * (bn // tn)

    names = [*TUNED, "block_size_x"]
    allowed = {(*point, threads(*point)) for point in points}
    start = time.perf_counter()
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, SIZE, SIZE)).astype(np.float32)
    results, _ = tune_kernel(
        f"blocked_matmul<{','.join(TUNED)}>",
        (EXAMPLES / "blocked_matmul.cu").read_text(),
        (SIZE, SIZE),
        [a, b, np.zeros_like(a), np.int32(SIZE)],
        {name: sorted({point[i] for point in allowed}) for i, name in enumerate(names)},
        restrictions=[f"({', '.join(names)}) in {sorted(allowed)}"],
        grid_div_x=["bn"],
        grid_div_y=["bm"],
        answer=[None, None, a @ b, None],
        atol=1e-2,
        lang="cupy",
        quiet=True,
    )
    seconds = time.perf_counter() - start
    parts: Counter[str] = Counter()
    for result in results:
        parts.update({key[:-5]: ms for key, ms in result.items() if key.endswith("_time")})
    times = [result["time"] for result in results if isinstance(result.get("time"), float)]
    print_row("Kernel Tuner", seconds, times, parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridrun", type=Path, default=Path("build/gridrun"))
    parser.add_argument("--alone", action="store_true", help="leave out Kernel Tuner")
    options = parser.parse_args()
    print("| tuner | variants timed | seconds | best, ms | where the seconds went |")
    print("|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        # Neither finds anything compiled.
        os.environ.update(XDG_CACHE_HOME=folder, CUPY_CACHE_DIR=folder, CUDA_CACHE_PATH=folder)
        results = tune_with_gridrun(options.gridrun.resolve(), Path(folder))
        if not options.alone:
            sweeps = [result["sweep"] for result in results]
            tune_with_peer({tuple(int(it[f"params.{name}"]) for name in TUNED) for it in sweeps})


if __name__ == "__main__":
    main()
