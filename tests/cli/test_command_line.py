"""Options, exit codes, and what goes to which stream."""

import contextlib
import json
import os
import pty
import re
import signal

import pytest
from job_helpers import WRONG_DIGEST, jobs

COMMANDS = (
    "run resume init check generate reproduce submit work status cancel compare report devices ops"
)


@pytest.fixture(autouse=True)
def _job(gridrun):
    gridrun.write("job.yaml", jobs("op: add, shape: 1000"))


def test_help_and_version(gridrun):
    overview = gridrun("--help").stdout
    for command in COMMANDS.split():
        assert f"\n  {command} " in overview
        assert gridrun(command, "--help").stdout.startswith(f"usage: gridrun {command} ")
    assert gridrun("help", "run").stdout == gridrun("run", "-h").stdout
    assert gridrun("--version").stdout.split()[1] == gridrun.json("--version")["version"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rnu job.yaml", "unknown command 'rnu'; did you mean 'run'?"),
        ("job.yaml", "unknown command 'job.yaml'; to run it: gridrun run job.yaml"),
        ("run", "run needs FILE"),
        ("run job.yaml more.yaml", "unexpected argument 'more.yaml'"),
        ("run job.yaml --devcie cpu", "unknown option '--devcie'; did you mean '--device'?"),
        ("run job.yaml --out", "--out needs a DIR"),
        ("run job.yaml --out --bundle", "--out needs a DIR"),
        ("run job.yaml --out=", "--out needs a folder's name"),
        ("run job.yaml --out a --out b", "--out is given more than once"),
        ("run job.yaml --out .", "'.' is not an empty folder, and gridrun overwrites nothing"),
        ("run job.yaml --out job.yaml", "'job.yaml' is not an empty folder"),
        ("run job.yaml --bundle=no", "--bundle takes no value"),
        ("run job.yaml --device gpu:1x", "unknown device 'gpu:1x'; GPUs are gpu:0, gpu:1, ..."),
        ("run job.yaml --device gpu:99999999999", "unknown device"),
        pytest.param("run job.yaml --only=" + "x" * 60_000, "selects no case", id="60 KB"),
        ("run none.yaml", "cannot read 'none.yaml': No such file or directory"),
        ("run .", "cannot read '.': it is a folder"),
        ("generate job.yaml", "generate needs --out DIR"),
        ("generate job.yaml --out .", "'.' is not an empty folder"),
        ("status none", "'none' is not a run folder: there is no such folder"),
    ],
)
def test_a_bad_command_line(gridrun, arguments, message):
    command, *rest = arguments.split()
    done = gridrun(command, "--json", *rest, code=2)
    assert message in done.stderr
    assert json.loads(done.stdout) == {"error": done.stderr[len("gridrun: ") : -1], "exit_code": 2}
    assert os.listdir(gridrun.folder) == ["job.yaml"]


def test_no_command(gridrun):
    assert "usage: gridrun COMMAND" in gridrun(code=2).stderr


def test_check_lists_memory_and_disk_and_writes_nothing(gridrun):
    [case] = gridrun.json("check", "job.yaml")["cases"]
    assert (case["device_bytes"], case["disk_bytes"]) == (3 * (4000 + 2 * 65536), 4128)
    heading, row, _, total = gridrun("check", "job.yaml").stdout.splitlines()
    assert heading.endswith("device memory  host memory     disk")
    assert row.split()[:4] == ["add", "add", "f32", "[1000]"]
    assert total.startswith("1 valid case")
    assert os.listdir(gridrun.folder) == ["job.yaml"]


def test_generate_writes_the_inputs_that_a_run_uses(gridrun):
    [result] = gridrun.run(jobs("op: add, shape: 7, inputs: {b: {save: second.csv}}")).values()
    files = gridrun.json("generate", "job.yaml", "--out", "made")["files"]
    assert [(file["file"], file["digest"]) for file in files] == [
        ("made/add/a.npy", result["inputs"]["a"]["digest"]),
        ("made/add/second.csv", result["inputs"]["b"]["digest"]),
    ]
    assert sorted(os.listdir(gridrun.folder / "made/add")) == ["a.npy", "second.csv"]


def test_ops_and_devices(gridrun, has_gpu):
    names = [op["name"] for op in gridrun.json("ops")["ops"]]
    assert names == ["add", "add_scalar", "square", "matmul", "subset_sums", "memory_test", "copy"]
    assert [line.split()[0] for line in gridrun("ops").stdout.splitlines()[1:]] == names
    listing = gridrun("devices").stdout
    assert gridrun.json("devices")["cpu"]["name"] in listing
    assert ("gpu:0" in listing) == has_gpu


def test_auto_says_when_it_uses_the_cpu(gridrun, has_gpu):
    assert ("no NVIDIA driver" in gridrun("run", "job.yaml").stdout) != has_gpu


@pytest.mark.parametrize("choice", ["gpu", "gpu:1", "all"])
def test_a_missing_gpu_is_the_machines_failure(gridrun, choice):
    hidden = {**gridrun.environment, "CUDA_VISIBLE_DEVICES": ""}
    document = gridrun.json("run", "job.yaml", "--device", choice, code=3, env=hidden)
    assert (document["state"], document["counts"]["not_run"]) == ("error", 1)
    assert "GPU" in document["message"]


def test_results_go_to_standard_output_and_problems_to_standard_error(gridrun):
    assert gridrun("run", "job.yaml", "--device", "cpu").stderr == ""
    gridrun.write("job.yaml", jobs("op: square, shape: 1", f"op: add, shape: 1, {WRONG_DIGEST}"))
    done = gridrun("run", "job.yaml", "--device", "cpu", code=1)
    assert done.stderr == "gridrun: add failed: mismatch\n"
    assert re.search(r"^square +passed.*\nadd +FAILED mismatch", done.stdout, re.MULTILINE)
    assert "1 passed, 1 failed on the CPU" in done.stdout


def test_standard_output_that_cannot_be_written(gridrun):
    with open("/dev/full", "w") as full:
        assert "No space left on device" in gridrun("ops", stdout=full, code=3).stderr


def test_a_terminal_gets_one_progress_line_that_is_erased(gridrun):
    gridrun.write("job.yaml", jobs("op: add, shape: 1", "name: slow, op: add, shape: 1, soak: 5m"))
    terminal, its_end = pty.openpty()
    shown = b""
    with gridrun.start("run", "job.yaml", "--device", "cpu", stderr=its_end) as process:
        os.close(its_end)
        while not re.search(rb"\r\[1/2\] \d+ s slow\x1b\[K", shown):
            shown += os.read(terminal, 4096)
        assert b"\n" not in shown
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # a terminal's way to end
            while more := os.read(terminal, 4096):
                shown += more
    os.close(terminal)
    assert b"\r\x1b[Kgridrun: interrupted" in shown


def test_the_log_tells_each_stage_with_its_time(gridrun, device):
    gridrun.write("a.csv", "mass\n1\n2\n")
    text = jobs("op: add, inputs: {a: {file: a.csv}}, launch: {block: 32}")
    gridrun.run(text, "--out", "out", device=device)
    log = (gridrun.folder / "out/run.log").read_text()
    stages = re.findall(r"^\S+Z \S+ add: (\w+) [\d.]+ m?s", log, re.MULTILINE)
    assert stages == ["generate", "load", "upload", "kernel", "download", "verify", "write"]
    assert "add: launch grid [1] x block [32]\n" in log
    assert "add: a.csv: skipped the header on line 1" in log
