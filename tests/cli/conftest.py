"""Runs the built program as a user would, each test in a folder of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT, Gridrun


def pytest_addoption(parser):
    parser.addoption("--gridrun", default=ROOT / "build" / "gridrun", help="the program to test")
    parser.addoption("--portable", help="a tarball from `scripts/package --portable` to test")
    parser.addoption("--require-gpu", action="store_true", help="fail GPU tests without a GPU")
    parser.addoption("--sanitized", action="store_true", help="the program is built with ASan")


def pytest_runtest_setup(item):
    if item.get_closest_marker("unsanitized") and item.config.getoption("sanitized"):
        pytest.skip("not for a sanitized build")


@pytest.fixture(scope="session")
def program(pytestconfig):
    return Path(pytestconfig.getoption("gridrun")).resolve()


@pytest.fixture(scope="session")
def has_gpu(program):
    listing = subprocess.run([program, "devices", "--json"], capture_output=True, check=False)
    return bool(json.loads(listing.stdout).get("gpus"))


@pytest.fixture(autouse=True)
def _skip_without_hardware(request, has_gpu):
    if request.node.get_closest_marker("gpu") and not has_gpu:
        assert not request.config.getoption("require_gpu"), "no GPU, and one is required"
        pytest.skip("no GPU")
    if request.node.get_closest_marker("nvcc") and not shutil.which("nvcc"):
        pytest.skip("no nvcc")


@pytest.fixture(scope="session")
def kernel_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def gridrun(program, tmp_path, kernel_cache):
    return Gridrun(program, tmp_path, {**os.environ, "XDG_CACHE_HOME": str(kernel_cache)})


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def stand_in_nvml(tmp_path_factory):
    """Gives the settings under which NVML has two GPUs, and answers as stand_in_nvml.c says."""
    folder = tmp_path_factory.mktemp("nvml")
    source = ROOT / "tests/cli/stand_in_nvml.c"
    flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-olibnvidia-ml.so.1"]
    subprocess.run(["cc", *flags, source], cwd=folder, check=True)
    libraries = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', folder)}"
    return lambda **answers: {
        "LD_LIBRARY_PATH": libraries,
        **{f"NVML_{key.upper()}": str(value) for key, value in answers.items()},
    }
