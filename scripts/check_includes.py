"""Holds src/ and kernels/ to docs/architecture.md: which folder may include which, who may name
CUDA, and that each header opens with what it is for."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# A folder may include these, and whatever these may.
MAY_INCLUDE: dict[str, list[str]] = {
    "base": [],
    "numeric": ["base"],
    "kernels": ["numeric"],
    "array": ["numeric"],
    "formats": ["array"],
    "case": ["array"],
    "ptx": ["numeric"],
    "compile": ["case"],
    "device": ["compile", "ptx", "kernels"],
    "reference": ["compile", "formats"],
    "ops": ["reference", "kernels"],
    "verify": ["case"],
    "execute": ["verify", "formats"],
    "tune": ["base"],
    "job": ["ops", "tune"],
    "health": ["case"],
    "record": ["health", "formats"],
    "run": ["execute", "device", "job", "record"],
    "report": ["record"],
    "cluster": ["run"],
    "cli": ["cluster", "report"],
}
MAY_NAME_CUDA = {"device", "compile", "kernels"}


def reachable(folder: str) -> set[str]:
    return {folder}.union(*map(reachable, MAY_INCLUDE[folder]))


def problems_of(path: Path) -> Iterator[str]:
    parts = path.relative_to(ROOT).parts
    folder = parts[1] if parts[0] == "src" else parts[0]
    if folder not in MAY_INCLUDE:
        yield f"the folder '{folder}' is not in the table"
        return
    text = path.read_text(encoding="utf-8")
    for included in re.findall(r'^#include "(\w+)/', text, re.MULTILINE):
        if included not in reachable(folder):
            yield f"'{folder}' may not include '{included}'"
    names_cuda = re.search(r'^#include (<cu(da|blas)|"kernels/cuda_)', text, re.MULTILINE)
    if names_cuda and folder not in MAY_NAME_CUDA:
        yield f"'{folder}' may not include CUDA's headers"
    if path.suffix in {".hpp", ".cuh"} and not text.startswith("//"):
        yield "a header opens with a comment on what it is for"


def main() -> int:
    problems = [
        f"{path.relative_to(ROOT)}: {problem}"
        for top in ("src", "kernels")
        for path in sorted((ROOT / top).rglob("*"))
        if path.suffix in {".cpp", ".hpp", ".cu", ".cuh"}
        for problem in problems_of(path)
    ]
    print(*problems, sep="\n", end="\n" if problems else "", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
