"""The script that gridrun replaces: generate with NumPy, run, check every element, save.

usage: peer.py cupy|torch add|matmul SIZE CASES OUT_FOLDER [A.npy B.npy]
"""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def transfers(library: str) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    module = importlib.import_module(library)
    if library == "cupy":
        return module.asarray, module.asnumpy
    return lambda array: module.from_numpy(array).cuda(), lambda tensor: tensor.cpu().numpy()


def main() -> None:
    library, op, size, cases, out, *files = sys.argv[1:]
    upload, download = transfers(library)
    shape = (int(size),) * (2 if op == "matmul" else 1)
    Path(out).mkdir()
    for seed in range(int(cases)):
        random = np.random.default_rng(seed)
        if files:
            a, b = (np.load(file) for file in files)
        else:
            a, b = (random.random(shape, dtype=np.float32) for _ in range(2))
        if op == "matmul":
            c = download(upload(a) @ upload(b))
            right = np.allclose(c, a @ b, rtol=1e-4)
        else:
            c = download(upload(a) + upload(b))
            right = np.array_equal(c, a + b)
        if not right:
            sys.exit("wrong result")
        np.save(Path(out) / f"c{seed}.npy", c)


if __name__ == "__main__":
    main()
