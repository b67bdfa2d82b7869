"""Steps that never end are given up, and time spent suspended is not held against a case."""

import os
import signal
import subprocess
import time

import pytest
from job_helpers import jobs
from support import wait_until

STUCK_DRIVER = """
#include <unistd.h>
__attribute__((constructor)) static void never_start(void) { for (;;) pause(); }
"""


@pytest.fixture
def stuck_driver(gridrun):
    """An environment whose NVIDIA driver never finishes loading."""
    folder = gridrun.write("driver/driver.c", STUCK_DRIVER).parent
    subprocess.run(["cc", "-shared", "-fPIC", "-olibcuda.so.1", "driver.c"], cwd=folder, check=True)
    libraries = f"{folder}:{gridrun.environment.get('LD_LIBRARY_PATH', folder)}"
    return {**gridrun.environment, "LD_LIBRARY_PATH": libraries, "GRIDRUN_STEP_TIMEOUT": "2"}


@pytest.mark.unsanitized
def test_a_driver_that_never_answers_is_a_machine_failure(gridrun, stuck_driver):
    gridrun.write("job.yaml", jobs("op: add, shape: 4, timeout: 0.01"))
    done = gridrun("run", "job.yaml", "--out", "r", env=stuck_driver, code=3)
    assert "did not answer for 2 s while starting" in done.stderr
    assert gridrun.json("status", "r", code=None)["counts"]["failed"] == 0
    assert "did not answer" in gridrun("devices", env=stuck_driver, code=3).stderr


@pytest.mark.nvcc
def test_a_compiler_that_never_ends_is_stopped(gridrun):
    compiler = gridrun.write("bin/nvcc", "#!/bin/sh\nexec sleep 600\n")
    compiler.chmod(0o755)
    gridrun.write("k.cu", "__global__ void k(float* y) { *y = 1; }\n")
    job = "kernel: {file: k.cu, name: k}, shape: 1, args: [y], launch: {block: 1}"
    gridrun.write("job.yaml", jobs(job + ", expect: {y: {formula: 1}}"))
    path = f"{compiler.parent}:{os.environ['PATH']}"
    environment = {**gridrun.environment, "PATH": path, "GRIDRUN_STEP_TIMEOUT": "0.05"}
    assert "GRIDRUN_STEP_TIMEOUT" in gridrun("check", "job.yaml", env=environment, code=3).stderr


def test_a_step_timeout_that_is_no_number_is_refused(gridrun):
    gridrun.write("job.yaml", jobs("op: add, shape: 4"))
    environment = {**gridrun.environment, "GRIDRUN_STEP_TIMEOUT": "soon"}
    done = gridrun("run", "job.yaml", "--device", "cpu", env=environment, code=2)
    assert "GRIDRUN_STEP_TIMEOUT must be" in done.stderr


@pytest.mark.unsanitized
def test_being_suspended_for_longer_than_the_timeout_fails_nothing(gridrun):
    # A soak is inside a launch nearly all the time.
    job = "op: matmul, shape: 384, soak: 2s, timeout: 2s, verify: off"
    gridrun.write("job.yaml", jobs(job))
    log = gridrun.folder / "r/run.log"
    arguments = ("run", "job.yaml", "--device", "cpu", "--out", "r")
    with gridrun.start(*arguments, start_new_session=True) as process:
        wait_until(lambda: log.exists() and ": kernel " in log.read_text())
        session = ["pkill", "--session", str(process.pid), "--signal"]
        subprocess.run([*session, str(signal.SIGSTOP.value)], check=True)
        time.sleep(4)
        subprocess.run([*session, str(signal.SIGCONT.value)], check=True)
        output = process.communicate()
    assert process.returncode == 0, output
