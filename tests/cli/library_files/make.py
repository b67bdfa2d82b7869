"""Writes this folder's files with the real libraries, so that the tests need not install them.

usage: pip install numpy ml_dtypes safetensors && python make.py
"""

from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

FOLDER = Path(__file__).parent
NARROW = {
    "bf16": ml_dtypes.bfloat16,
    "f8e4m3": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
}
PLAIN = {f"{kind}{bits}": f"{kind}{bits // 8}" for kind in "fiu" for bits in (8, 16, 32, 64)}
del PLAIN["f8"]

ramp = np.arange(6).reshape(2, 3)
tensors = {
    f"model.{name}.weight": ramp.astype(dtype)
    for name, dtype in {**PLAIN, **NARROW, "bool": bool}.items()
}
tensors |= {"scale": np.array(0.5, "f4"), "empty": np.zeros((0, 3), "f4")}
save_file(tensors, FOLDER / "ramps.safetensors", metadata={"format": "np"})
np.savez(FOLDER / "small.npz", ramp=ramp.T, other=ramp)  # the fuzzer starts from it

results = {}
for name in ("f8e4m3", "f8e5m2"):
    every = np.arange(256, dtype="u1").view(NARROW[name])
    np.save(FOLDER / f"{name}.npy", every)
    with np.errstate(all="ignore"):
        results[f"{name}_values"] = every.astype("f4")
        results[f"{name}_sums"] = (every[:, None] + every).view("u1")
        results[f"{name}_squares"] = (every * every).view("u1")
        results[f"{name}_of_f16"] = (
            np.arange(2**16, dtype="u2").view("f2").astype(every.dtype).view("u1")
        )
np.savez_compressed(FOLDER / "fp8_results.npz", **results)
