"""Users' kernels: compiling, signatures and the cache need nvcc; running them needs a GPU."""

import json
import os
import re
import shutil

import pytest
import yaml
from support import ROOT

pytestmark = pytest.mark.nvcc

SOURCE = """
    #include <cstdio>
    #include "factor.h"
    __constant__ float bias[4];
    extern "C" __global__ void scale(const float* x, float* y, short n, float by) {
      if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] * by * FACTOR + bias[0];
      if (threadIdx.x == 0) printf("hello from the GPU\\n");
    }
    void scale_cpu(const float* x, float* y, short n, float by) {
      printf("hello from the CPU\\n");
      for (int i = 0; i < n; ++i) y[i] = x[i] * by * 2;
      if (by < 0) *(volatile int*)nullptr = 1;
    }
    int main() { puts("main ran"); }
"""
FOLDER = "my kernels, $HOME `x` ü"
KERNEL = "{file: scale.cu, name: scale, include: [../include], symbols: {bias: zeros}}"


def job(**changes):
    keys = {
        "kernel": KERNEL,
        "shape": "8",
        "inputs": "{x: {}, zeros: {constant: 0, shape: 4}}",
        "outputs": "[y]",
        "args": "[x, y, 8, 1.5]",
        "launch": "{block: 32}",
        "reference": "{function: scale_cpu}",
        **changes,
    }
    return "  - " + "\n    ".join(f"{key}: {value}" for key, value in keys.items() if value) + "\n"


@pytest.fixture
def write_jobs(gridrun):
    gridrun.write(f"{FOLDER}/scale.cu", SOURCE)
    gridrun.write("include/factor.h", "#define FACTOR 2\n")
    return lambda *jobs: gridrun.write(f"{FOLDER}/job.yaml", "jobs:\n" + "".join(jobs))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"args": "[x, y, 8]"}, "scale(float*, float*, short, float) takes 4 arguments, but args"),
        ({"args": "[x, y, 40000, 1]"}, "argument 3 of scale ('40000') is short, which cannot hold"),
        ({"args": "[x, y, 1.5, 1]"}, "1.5 is not whole; use // or ceil"),
        ({"args": "[x, y, 8, 1e39]"}, "is float, which cannot hold 1e+39"),
        ({"args": "[x, y, x, 1]"}, "is short, but it is given a buffer"),
        ({"args": "[x, yy, 8, 1]"}, "'yy' is neither a buffer nor a param; did you mean 'y'?"),
        ({"args": "[null, y, 8, 1]"}, "nothing uses the buffer 'x'"),
        ({"outputs": "{y: {dtype: i32}}"}, "is float*, but 'y' holds i32"),
        ({"inputs": "{x: {}, zeros: {shape: 5}}"}, "with 16 bytes in all, but 'zeros' has 20"),
        ({"reference": None}, "nothing checks the output 'y'"),
        ({"reference": "{op: matmul}", "shape": "[2, 4]"}, "matmul needs"),
        ({"expect": "{y: {formula: 'x[i + 1]'}}"}, "x[8] is outside its shape [8]"),
        ({"expect": "{y: {formula: zeros}}"}, "'zeros' has the shape [4], not [8]: index it"),
        ({"launch": None}, "needs 'launch: {block: ...}'"),
    ],
)
def test_check_names_what_does_not_fit_the_code(gridrun, write_jobs, changes, message):
    errors = gridrun("check", write_jobs(job(**changes)), code=2).stderr
    assert message in errors
    assert re.search(r"job\.yaml:\d+:\d+: ", errors)


def test_reinterpret_allows_another_element_type(gridrun, write_jobs):
    path = write_jobs(job(outputs="{y: {dtype: i32, reinterpret: true}}"))
    assert gridrun.json("check", path)["count"] == 1


def test_a_compile_error_names_the_users_file_and_line(gridrun):
    gridrun.write("bad.cu", "// fine\n__global__ void k(float* y) { y[0] = oops; }\n")
    keys = "shape: 1, outputs: [y], args: [y], launch: {block: 1}, verify: off"
    gridrun.write("job.yaml", f"jobs: [{{kernel: {{file: bad.cu, name: k}}, {keys}}}]")
    errors = gridrun("check", "job.yaml", code=2).stderr
    assert 'bad.cu(2): error: identifier "oops" is undefined' in errors


def test_a_missing_nvcc_is_exit_3(gridrun, write_jobs):
    environment = {**gridrun.environment, "PATH": str(gridrun.folder), "XDG_DATA_HOME": "/data"}
    errors = gridrun("run", write_jobs(job()), env=environment, code=3).stderr
    assert "nvcc is not in PATH" in errors
    assert "pip install --target /data/gridrun/cuda" in errors


def test_a_cache_that_nvcc_cannot_use_is_exit_3(gridrun, write_jobs):
    gridrun.environment["XDG_CACHE_HOME"] = str(gridrun.folder / "a, b")
    assert "splits paths at commas" in gridrun("check", write_jobs(job()), code=3).stderr


def test_the_cache_follows_headers_and_survives_concurrent_runs(gridrun, write_jobs):
    cache = gridrun.folder / "own cache"
    gridrun.environment["XDG_CACHE_HOME"] = str(cache)
    path = write_jobs(job())
    for process in [gridrun.start("check", path) for _ in range(2)]:
        assert process.communicate()[1] == ""
        assert process.returncode == 0

    def builds():
        return {(entry, entry.stat().st_mtime_ns) for entry in cache.rglob("*.so")}

    built = builds()
    assert built
    gridrun("run", path, "--device", "cpu", "--out", "frozen")
    built = builds()
    gridrun("check", "frozen/jobs.yaml")
    assert builds() == built

    gridrun.write("include/factor.h", "#error edited\n")
    assert "edited" in gridrun("check", path, code=2).stderr
    gridrun.write("include/factor.h", "#define FACTOR 2\n")
    gridrun("check", path)
    assert builds() == built
    gridrun.write(f"{FOLDER}/factor.h", "#error nearer\n")
    assert "nearer" in gridrun("check", path, code=2).stderr


def test_without_a_gpu_it_runs_on_the_cpu_and_is_frozen(gridrun, write_jobs):
    path = write_jobs(job(), "  - {op: add, shape: 3}\n")
    results = gridrun.json("run", path, "--device", "cpu", "--out", "run")["results"]
    assert [result["status"] for result in results] == ["passed", "passed"]
    frozen = {file.name for file in (gridrun.folder / "run/inputs").rglob("*") if file.is_file()}
    assert frozen == {"scale.cu", "factor.h"}


@pytest.mark.gpu
def test_failures_stay_with_their_case_and_prints_go_to_the_log(gridrun, write_jobs):
    gridrun.write(
        f"{FOLDER}/small.cu",
        """
        __global__ void __launch_bounds__(64) fill(float* y) {
          static_assert(SIZE < 5, "too large");
          y[0] = SIZE;
        }
        """,
    )
    small = {"inputs": None, "reference": None, "shape": "1", "args": "[y]"}
    path = write_jobs(
        job(name="crashing-reference", args="[x, y, 8, -1]"),
        job(
            **small,
            kernel="{file: small.cu, name: fill, defines: {SIZE: size}}",
            expect="{y: {formula: size}}",
            sweep="{params.size: [9, 2], launch.block: [128, 64]}",
        ),
        job(name="sound"),
    )
    process = gridrun("run", path, "--device", "gpu", "--out", "run", "--json", code=1)
    results = json.loads(process.stdout)["results"]
    assert [r["reason"] for r in results] == ["fault", "compile", "compile", "launch", None, None]
    assert "while running the host reference" in results[0]["message"]
    assert "small.cu(2)" in results[1]["message"]
    assert "this kernel's limit is 64" in results[3]["message"]
    assert results[-1]["kernel"]["registers"] > 0
    assert results[-1]["kernel"]["spill_bytes"] == 0
    log = (gridrun.folder / "run/run.log").read_text()
    assert "hello from the GPU" in log
    assert "hello from the CPU" in log
    assert "main ran" not in log

    shutil.rmtree(gridrun.folder / FOLDER)
    shutil.rmtree(gridrun.folder / "include")
    os.rename(gridrun.folder / "run", gridrun.folder / "moved")
    gridrun.environment["XDG_CACHE_HOME"] = str(gridrun.folder / "empty cache")
    assert gridrun.json("reproduce", "moved", "--only", "sound")["reproduced"]


@pytest.mark.gpu
def test_every_bug_gets_its_verdict_in_one_run(gridrun):
    path = ROOT / "jobs/bugs/bugs.yaml"
    results = {r["case"]: r for r in gridrun.json("run", path, code=1)["results"]}
    verdicts = {case: result["reason"] or result["status"] for case, result in results.items()}
    assert verdicts == yaml.safe_load(path.read_text())["x-verdicts"]
    assert results["no-bounds-check"]["message"].startswith("812 elements written past the end")
    assert "covers 112 x 48: is a bounds check missing" in results["no-bounds-check"]["message"]
    assert "the tail, from index 768 on" in results["grid-rounded-down"]["message"]


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="no compute-sanitizer")
def test_sanitize_finds_stray_reads_and_races(gridrun):
    only = ["--only", "stray-read", "--only", "missing-sync", "--only", "off-by-one[params.n=64]"]
    run = gridrun.json("run", ROOT / "jobs/bugs/bugs.yaml", "--sanitize", *only, code=1)
    sound, race, stray = run["results"]
    assert sound["status"] == "passed"
    assert (race["reason"], stray["reason"]) == ("unstable", "out_of_bounds")
    assert "racecheck" in race["message"]
    assert "stray_read.cu:4" in stray["message"]


@pytest.mark.gpu
def test_every_example_kernel_passes_and_reproduces(gridrun):
    run = gridrun.json("run", ROOT / "jobs/kernels/kernels.yaml", "--out", "run")
    assert {result["status"] for result in run["results"]} == {"passed"}
    assert gridrun.json("reproduce", "run")["reproduced"]


def test_templates_defines_and_options_reach_the_compiler(gridrun):
    gridrun.write(
        "typed.cu",
        """
        static_assert(WIDTH == 6 && HALF == 0.5 && FROM_OPTIONS == 7, "");
        template <class T, bool Flag> __global__ void fill(T* y, T value) { y[0] = value; }
        """,
    )
    gridrun.write(
        "job.yaml",
        """
        jobs:
          - kernel:
              file: typed.cu
              name: fill
              template: [dtype, true]
              defines: {WIDTH: 2 * n, HALF: 1 / 2}
              options: [-DFROM_OPTIONS=7, -std=c++20]
            params: {n: 3}
            shape: 1
            args: [y, 200]
            launch: {block: 1}
            expect: {y: {formula: 200}}
            sweep: {dtype: [f16, bf16, u8]}
        """,
    )
    names = [case["op"] for case in gridrun.json("check", "job.yaml")["cases"]]
    assert names == [f"fill<{type}, true>" for type in ("__half", "__nv_bfloat16", "unsigned char")]
    errors = gridrun("check", "job.yaml", "--set", "args=[y, 300]", code=2).stderr
    assert "is unsigned char, which cannot hold 300" in errors
