"""Machines unlike the one that built gridrun: old drivers and libraries, and new compilers."""

import re
import shutil
from pathlib import Path

import pytest
from job_helpers import jobs
from stand_in_libraries import build_library, build_old_driver
from support import ROOT, Gridrun

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def old_driver(gridrun):
    """gridrun where the driver is of CUDA 11.4, which is too old for any build."""
    if not gridrun.json("--version")["cuda"]:
        pytest.skip("built without CUDA")
    folder = build_old_driver(gridrun.folder / "driver")
    others = gridrun.environment.get("LD_LIBRARY_PATH", folder)
    gridrun.environment["LD_LIBRARY_PATH"] = f"{folder}:{others}"
    gridrun.write("job.yaml", jobs("op: add, shape: 4"))
    return gridrun


TOO_OLD = (
    r"\(CUDA 11\.4\) is too old .* CUDA (12\.\d+\. Install driver 525|13\.\d+\. Install driver 580)"
)


@pytest.mark.parametrize("choice", ["auto", "gpu", "all"])
def test_an_old_driver_stops_a_run_and_both_versions_are_named(old_driver, choice):
    done = old_driver("run", "job.yaml", "--device", choice, code=3)
    assert re.search(TOO_OLD, done.stderr)
    assert "--device cpu" in done.stderr
    old_driver("run", "job.yaml", "--device", "cpu")


def test_devices_prints_an_old_driver(old_driver):
    done = old_driver("devices", code=3)
    assert re.search(r"(?m)^driver .*\(CUDA 11\.4\)$", done.stdout)
    assert re.search(TOO_OLD, done.stderr)
    answer = old_driver.json("devices", code=3)
    assert answer["driver"].endswith("(CUDA 11.4)")
    assert (answer["gpus"], answer["exit_code"]) == ([], 3)
    assert re.search(TOO_OLD, answer["error"])


@pytest.mark.nvcc
def test_a_compiler_with_a_newer_cxx_library_is_not_the_kernels_fault(gridrun, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiler")
    newer = build_library(folder, "libstdc++.so.6", "void novel() {}", version="GLIBCXX_9")
    (folder / "libstdc++.so").symlink_to(newer)
    source = 'extern "C" void novel();\nvoid k(float*) { novel(); }\n'
    gridrun.write("k.cu", source)
    kernel = f"file: k.cu, name: k, options: [-L{folder}, -Xlinker=-z, -Xlinker=undefs]"
    gridrun.write(
        "job.yaml", jobs(f"kernel: {{{kernel}}}, shape: 1, outputs: [y], args: [y], verify: off")
    )
    assert f"LD_PRELOAD={newer}" in gridrun("run", "job.yaml", "--device", "cpu", code=3).stderr


@pytest.mark.nvcc
def test_a_kernel_builds_as_cxx14_which_is_the_default_of_rhel_8s_compiler(gridrun):
    source = "enum Step : short {};\n__global__ void k(int* y, Step step) { *y = 2 * step; }\n"
    gridrun.write("k.cu", source)
    kernel = "kernel: {file: k.cu, name: k, options: [-std=c++14]}, launch: {block: 1}"
    call = "dtype: i32, shape: 1, args: [y, 21], expect: {y: {formula: 42}}"
    assert gridrun.run(jobs(f"{kernel}, {call}"))["k"]["status"] == "passed"


@pytest.mark.nvcc
@pytest.mark.parametrize(
    ("gcc", "cause"),
    [
        (None, "gcc: No such file"),
        ("echo \"gcc: fatal error: cannot execute 'cc1plus': execvp\" >&2; exit 1", "cc1plus"),
        ('PATH=/usr/bin:/bin exec gcc -U__GNUC__ -D__GNUC__=99 "$@"', "unsupported GNU version"),
    ],
    ids=["absent", "only for C", "too new"],
)
def test_a_host_compiler_that_nvcc_cannot_use_is_not_the_kernels_fault(gridrun, gcc, cause):
    toolkit = Path(shutil.which("nvcc")).parent
    if shutil.which("gcc", path=toolkit) or "NVCC_PREPEND_FLAGS" in gridrun.environment:
        pytest.skip("this nvcc comes with a compiler")
    if gcc:
        gridrun.write("bin/gcc", f"#!/bin/sh\n{gcc}\n").chmod(0o755)
    gridrun.environment["PATH"] = f"{gridrun.folder / 'bin'}:{toolkit}"
    job = ROOT / "jobs/quickstart.yaml"
    errors = gridrun("run", job, "--only", "saxpy", "--device", "cpu", code=3).stderr
    assert "nvcc needs a gcc and g++" in errors
    assert cause in errors


def test_every_feature_that_vector_code_is_compiled_with_is_asked_of_the_processor():
    source = (ROOT / "src/numeric/simd.hpp").read_text()
    compiled = ",".join(re.findall(r'gnu::target\("(.*)"\)', source)).split(",")
    assert set(compiled) == set(re.findall(r'__builtin_cpu_supports\("(\w+)"\)', source))


@pytest.fixture
def check_symbols(tmp_path):
    checker = Gridrun(ROOT / "scripts/packaging/check-symbols", tmp_path, None)
    return lambda glibc, code: checker("tree", glibc, code=code).stderr


def test_the_symbol_check_holds_a_file_to_the_glibc_given(check_symbols, tmp_path):
    source = "int gettid(void); int id(void) { return gettid(); }"  # new in glibc 2.30
    build_library(tmp_path / "tree/a folder", "libid.so", source)
    assert check_symbols("2.30", 0) == ""
    assert "a folder/libid.so needs GLIBC_2.30" in check_symbols("2.28", 1)
    assert "needs GLIBC_2.30" in check_symbols("2.4", 1)


def test_the_symbol_check_wants_other_libraries_carried_and_new_enough(check_symbols, tmp_path):
    tree, source = tmp_path / "tree", "void part(void) {}"
    part = build_library(tmp_path / "system", "libpart.so", source, version="PART_2")
    user = "void part(void); void use(void) { part(); }"
    build_library(tree, "libuser.so", user, part)
    assert "needs libpart.so, which is not carried" in check_symbols("2.28", 1)
    build_library(tree, "libpart.so", source, version="PART_1")
    assert "needs PART_2" in check_symbols("2.28", 1)
    build_library(tree, "libpart.so", source, version="PART_2")
    assert check_symbols("2.28", 0) == ""
    build_library(tree, "libuser.so", user, part, "-Wl,-rpath,$ORIGIN:/build/lib")
    assert "looks for libraries in '/build/lib'" in check_symbols("2.28", 1)


def test_the_symbol_check_does_not_pass_an_empty_folder(check_symbols, tmp_path):
    (tmp_path / "tree").mkdir()
    assert "holds no program" in check_symbols("2.28", 1)
