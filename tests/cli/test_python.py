"""Python as the source of inputs, and as the reference of own kernels."""

import importlib.util
import json
import shutil
import sys

import numpy as np
import oracle
import pytest
from job_helpers import digests, generated, jobs, refusal
from support import ROOT, read_results

PYTHON = f"python: {sys.executable}\n"
KERNEL = """
    #include <cuda_bf16.h>
    __global__ void both(const __nv_bfloat16* x, float* y, signed char* k, float alpha) {
      const int i = threadIdx.x;
      y[i] = alpha * __bfloat162float(x[i]);
      k[i] = k[i] * 100;
    }
"""
DEFAULTS = """
defaults:
  kernel: {file: both.cu, name: both}
  params: {alpha: 3.0}
  shape: [2, 3]
  inputs: {x: {normal: [0, 1], dtype: bf16}, k: {formula: i, dtype: i8}}
  outputs: [y, k]
  args: [x, y, k, alpha]
  launch: {block: 6}
"""


def made(source, keys=""):
    return PYTHON + jobs(f"op: square, inputs: {{a: {{{source}}}}}, {keys}")


def calling(*functions):
    return [f"name: {name}, reference: {{file: ref.py, function: {name}}}" for name in functions]


def own(gridrun, *entries):
    gridrun.write("both.cu", KERNEL)
    return PYTHON + DEFAULTS + jobs(*entries)


def test_an_input_is_drawn_from_the_seed_and_its_name_and_rounded_once(gridrun):
    source = "{numpy: 'rng.normal(size=(n, 2))'}"
    inputs = f"inputs: {{a: {source}, b: {source}}}"
    job = f"op: add, dtype: bf16, seed: 2**64 - 1, params: {{n: 3}}, {inputs}"
    arrays = generated(gridrun, PYTHON + jobs(job))
    for name in "ab":
        rng = np.random.default_rng([2**64 - 1, oracle.xxhash.XXH32(name.encode(), 1, 0)])
        want = oracle.stored(rng.normal(size=(3, 2)), "bf16")
        assert (arrays["add", name].shape, arrays["add", name].tobytes()) == (
            (3, 2),
            want.tobytes(),
        )


@pytest.mark.parametrize("dtype", ["float64", "bfloat16", "float8_e4m3fn", "int8"])
def test_pytorchs_tensors_are_taken(gridrun, dtype):
    if not importlib.util.find_spec("torch"):
        pytest.skip("no PyTorch")
    tensor = f"torch.arange(6.0, requires_grad=True).reshape(2, 3).to(torch.{dtype}).T"
    gridrun.write("make.py", f"import torch\ndef make(): return {tensor}\n")
    got = generated(gridrun, made("file: make.py, function: make"))["square", "a"]
    assert got.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_an_input_is_made_once_and_frozen_with_its_source(gridrun):
    gridrun.write("lib/__init__.py", "from . import noise\n")
    gridrun.write("lib/noise.py", "import os\ndef draw(n): return list(os.urandom(n))\n")
    gridrun.write("unused.py", "")
    gridrun.write("json.py", "raise SystemExit('the current folder shadows the library')")
    gridrun.write(
        "make.py", "import lib\ndef make(n, spare=1): print('making'); return lib.noise.draw(n)"
    )
    gridrun.write(
        "job.yaml", made("file: make.py, function: make", "params: {n: 16}, sweep: {seed: [1, 2]}")
    )
    (gridrun.folder / "tmp").mkdir()
    environment = {**gridrun.environment, "TMPDIR": str(gridrun.folder / "tmp")}
    done = gridrun("run", "job.yaml", "--device", "cpu", "--out", "out", "--json", env=environment)
    assert done.stderr.count("making") == 1
    assert f"NumPy {np.__version__}" in json.loads(done.stdout)["python"]
    assert not list((gridrun.folder / "tmp").iterdir())
    frozen = {path.name for path in (gridrun.folder / "out/inputs").rglob("*.py*")}
    assert frozen == {"make.py", "__init__.py", "noise.py"}
    shutil.rmtree(gridrun.folder / "lib")
    assert gridrun.json("reproduce", "out")["reproduced"]
    again = gridrun.json("run", "out/jobs.yaml", "--set", "params.n=5")["results"]
    assert again[0]["inputs"]["a"]["shape"] == [5]


@pytest.mark.parametrize(
    ("source", "keys", "cause"),
    [
        ("numpy: np.ones(m)", "params: {n: 1}", "'m', which is neither rng nor a param"),
        ("numpy: 1 +", "", "the numpy expression: SyntaxError"),
        ("numpy: np.ones(3)", "shape: 4", "made the shape [3], but the job needs [4]"),
        ("numpy: np.ones(3) / 2", "dtype: i32", "is 0.5, which i32 cannot hold"),
        ("numpy: np.ones(3) * 1j", "", "complex128 for 'a', not real numbers"),
        ("numpy: __import__('os')._exit(7)", "", "Python ended with exit code 7"),
        ("file: make.py, function: mkae", "", "no 'def mkae'; did you mean 'make'?"),
        ("file: make.py, function: make", "", "make.py:3: ZeroDivisionError"),
        ("file: make.py, function: spin", "timeout: 200ms", "did not finish in"),
        ("file: broken.py, function: make", "", "broken.py:2: SyntaxError"),
        ("file: make.py", "", "needs a 'function'"),
        ("constant: 1, function: make", "shape: 1", "'function' goes with"),
    ],
)
def test_a_mistake_in_an_input_stops_the_run_before_it_starts(gridrun, source, keys, cause):
    gridrun.write("make.py", "def make():\n  x = 0\n  return 1 / x\ndef spin():\n  while 1: pass\n")
    gridrun.write("broken.py", "def make():\n  return 1 +\n")
    assert cause in refusal(gridrun, made(source, keys))


def test_a_missing_interpreter_or_module_is_the_machines_failure(gridrun):
    gridrun.write("make.py", "import no_such_module.part\ndef make(): pass\n")
    text = made("file: make.py, function: make")
    gridrun.write("bare", f'#!/bin/sh\nexec {sys.executable} -S -I "$@"\n').chmod(0o755)
    for python, cause in [
        (sys.executable, "module 'no_such_module'"),
        ("./bare", "module 'numpy'"),
        ("no-such-python", "no 'no-such-python' in PATH"),
        ("'false'", "does not start as Python"),
    ]:
        gridrun.write("job.yaml", text.replace(sys.executable, python))
        assert cause in gridrun("check", "job.yaml", code=3).stderr


@pytest.mark.nvcc
def test_each_form_of_reference(gridrun, device):
    gridrun.write(
        "ref.py",
        """
        import numpy as np
        print("imported")

        class Tensor:  # as much of PyTorch's as gridrun uses
            def __init__(self, array): self.array = array
            def detach(self): return self
            def cpu(self): return self
            def is_floating_point(self): return True
            def element_size(self): return 4
            def __array__(self, *_, **__): return self.array

        def in_order(k, x, alpha, unused=None):
            assert (x.dtype, k.dtype, x.shape, type(alpha)) == ("f4", "i1", (2, 3), float)
            x *= alpha
            return Tensor(np.asfortranarray(x)), k.astype(int) * 100

        def by_name(x, *, k):
            return {"k": (k.astype(">i4") * 100).ravel(), "y": (3 * x[None]).tolist()}

        def listed(a, factor, flag, nothing):
            assert (flag, nothing) == (True, None)
            return {"y": a * factor}

        def wrong(x, k):
            return 3.001 * x, k * 100
        """,
    )
    text = own(
        gridrun,
        *calling("in_order", "by_name", "wrong"),
        "name: listed, expect: {k: {numpy: 'np.array([[100 * int(v) for v in r] for r in k])'}}, "
        "reference: {file: ref.py, function: listed, args: [x, alpha * 1, true, null]}",
    )
    results = gridrun.run(text, "--out", "out", device=device, code=1)
    assert {
        name: result["reason"] for name, result in results.items() if result["status"] != "passed"
    } == {"wrong": "mismatch"}
    assert (gridrun.folder / "out/run.log").read_text().count("imported") == 1
    (gridrun.folder / "ref.py").unlink()
    again = gridrun.json("run", "out/jobs.yaml", "--only", "by_name")["results"]
    assert digests({"by_name": again[0]}) == digests({"by_name": results["by_name"]})


@pytest.mark.nvcc
def test_a_broken_reference_costs_only_its_case(gridrun, device):
    gridrun.write(
        "ref.py",
        """
        import os, sys, time
        import numpy as np
        def raises(x): return np.linalg.inv(x)
        def exits(): sys.exit(0)
        def crashes(): os.abort()
        def hangs(): time.sleep(600)
        def short(x): return x
        def lacking(x): return {"y": x}
        def turned(x, k): return x.T, k
        def right(x, k): return 3 * x, k * 100
        """,
    )
    causes = {
        "raises": "ref.py:3: LinAlgError",
        "exits": "ref.py:4: SystemExit",
        "crashes": "Python ended with signal 6",
        "hangs": "did not finish in",
        "short": "must return 2, for y, k, not 1",
        "lacking": "returned nothing for 'k'",
        "turned": "the shape [3, 2] for 'y', which has [2, 3]",
    }
    entries = [
        f"{entry}, timeout: 2s" if "hangs" in entry else entry
        for entry in calling(*causes, "right")
    ]
    gridrun.write("job.yaml", own(gridrun, *entries))
    gridrun("run", "job.yaml", "--out", "out", "--device", device, code=3)
    results = {result["case"]: result for result in read_results(gridrun.folder / "out")}
    assert results.pop("right")["status"] == "passed"
    for name, cause in causes.items():
        assert results[name]["status"] == "not_run"
        assert cause in results[name]["message"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (*calling("takes_output"), "'y' is no input"),
        (
            *calling("misspelt"),
            "'alhpa', which is neither an input nor a param; did you mean 'alpha'?",
        ),
        ("expect: {y: {numpy: x, formula: x}}", "only one of"),
        ("expect: {y: {numpy: x}}", "nothing checks the output 'k'"),
    ],
)
def test_a_reference_is_checked_without_being_run(gridrun, entry, cause):
    gridrun.write(
        "ref.py", "open('ran', 'w')\ndef takes_output(x, y): pass\ndef misspelt(alhpa): pass"
    )
    assert cause in refusal(gridrun, own(gridrun, entry))
    assert not (gridrun.folder / "ran").exists()


@pytest.mark.nvcc
def test_the_examples_pass(gridrun, device):
    shutil.copytree(ROOT / "jobs/kernels", gridrun.folder / "jobs/kernels")
    shutil.copytree(ROOT / "data", gridrun.folder / "data")
    job = gridrun.folder / "jobs/kernels/python.yaml"
    job.write_text(PYTHON + job.read_text())
    results = gridrun.json("run", job, "--device", device)["results"]
    assert [result["status"] for result in results] == ["passed"] * 2
