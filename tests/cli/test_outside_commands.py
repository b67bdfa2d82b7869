"""`command` jobs, their metrics, and `limits`."""

import csv
import json
import signal
from pathlib import Path

import pytest
from support import wait_until


def jobs(*entries, **top):
    return json.dumps({**top, "jobs": entries})


def shell(script, **keys):
    return {"name": "it", "command": ["sh", "-c", script], **keys}


def only(gridrun, job, *arguments, **options):
    (result,) = gridrun.run(jobs(job), "--out", "run", *arguments, **options).values()
    return result


def printed(gridrun, result, stream="stdout"):
    return (gridrun.folder / "run" / result["process"][stream]).read_text()


def is_gone(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_a_command_runs_in_its_own_folder_and_is_its_own_reference(gridrun):
    job = shell("pwd; echo oops >&2; cat; echo PASSED", expect={"stdout": "^PASSED$"})
    result = only(gridrun, job)
    assert (result["status"], result["exact"], result["process"]["exit"]) == ("passed", False, 0)
    assert printed(gridrun, result) == f"{gridrun.folder.resolve()}/run/outputs/it\nPASSED\n"
    assert printed(gridrun, result, "stderr") == "oops\n"
    references = {name: how["reference"] for name, how in result["verify"]["outputs"].items()}
    assert references == {"exit": "itself", "stdout": "itself"}


def test_the_summary_says_when_only_the_exit_code_was_checked(gridrun):
    gridrun.write("job.yaml", "jobs: [{command: [/bin/true]}]")
    assert "no values were compared" in gridrun("run", "job.yaml", "--device", "cpu").stdout


@pytest.mark.parametrize(
    ("job", "reason", "text"),
    [
        (shell("echo why >&2; exit 3"), "exit", "exit code 3; stderr.txt ends:\n  why"),
        (shell("exit 139"), "exit", "exit code 139"),
        (shell("true", expect={"exit": 2}), "exit", "where 2 is expected"),
        (shell("kill -SEGV $$"), "fault", "signal 11"),
        (shell("kill -TERM $$"), "fault", "signal 15"),
        (shell("echo FAILED", expect={"stdout": "PASSED"}), "mismatch", "finds nothing"),
        (shell(r"printf '\377\033[2J'; false"), "exit", "stdout.txt ends"),
        (shell("sleep 60", timeout="50ms"), "timeout", "ran past its timeout"),
        (shell("yes", keep="none"), "limit", "more than the limit of 64"),
    ],
)
def test_failures(gridrun, job, reason, text):
    result = only(gridrun, job, code=1)
    assert result["reason"] == reason
    assert text in result["message"]
    assert (gridrun.folder / "run" / result["process"]["stdout"]).stat().st_size <= 64 << 20


def test_an_expected_code_passes_and_no_check_is_unverified(gridrun):
    results = gridrun.run(
        jobs(
            shell("exit 4", expect={"exit": 4}),
            {"command": "true", "verify": "off", "expect": {"stdout": "x"}},
        )
    )
    assert [results[name]["status"] for name in ("it", "true")] == ["passed", "unverified"]


def test_commands_that_make_no_arrays_take_a_command_job(gridrun):
    gridrun.write("job.yaml", jobs(shell("true"), device="cpu"))
    assert gridrun.json("check", "job.yaml")["cases"][0]["op"] == "sh"
    assert gridrun("generate", "job.yaml", "--out", "arrays", code=None).returncode in (0, 2)
    gridrun("run", "job.yaml", "--out", "run")
    gridrun("resume", "run")
    gridrun("report", "run", "--junit", "run.xml")


def test_a_missing_program_is_not_run(gridrun):
    result = only(gridrun, {"command": ["no-such-program"]}, code=None)
    assert result["status"] == "not_run"
    assert "no program 'no-such-program'" in result["message"]


def test_params_become_arguments_and_their_text_stays_text(gridrun):
    gridrun.write(
        "job.yaml",
        """
        defaults: {dtype: f16, timing: auto}
        jobs:
          - command: [printf, "[%s]", n, "--m={m}", {big}, hostile, "{{n}} {x}", "", version]
            args: [size, day]
            params: {n: 4, m: 2 * n, big: 1e6, hostile: "$(id); {n} *", version: 1.10,
                     size: 1G, day: 2024-11-30}
        """,
    )
    (result,) = gridrun.json("run", "job.yaml", "--device", "cpu", "--out", "run")["results"]
    wanted = "[4][--m=8][1000000][$(id); {n} *][{4} {x}][][1.10][1G][2024-11-30]"
    assert printed(gridrun, result) == wanted


def test_files_beside_the_job_are_found_again_from_elsewhere(gridrun):
    gridrun.write("jobs/tool.sh", '#!/bin/sh\ncat "$1"; echo "$2"').chmod(0o755)
    gridrun.write("jobs/data.txt", "beside\n")
    job = {
        "command": ["./tool.sh", "./data.txt", "./jobs.yaml"],
        "expect": {"stdout": r"\Abeside\n\./jobs.yaml\n\z"},
    }
    gridrun.write("jobs/job.yaml", jobs(job))
    gridrun("run", "jobs/job.yaml", "--device", "cpu", "--out", "run")
    gridrun("reproduce", "run")


def test_the_environment_is_the_callers_with_only_its_own_gpu(gridrun, device):
    gridrun.environment.pop("CUDA_DEVICE_MAX_CONNECTIONS", None)
    gridrun.environment["GIVEN"] = "yes"
    script = 'echo "$GIVEN,$CUDA_DEVICE_MAX_CONNECTIONS,${CUDA_VISIBLE_DEVICES-all}"'
    result = only(gridrun, shell(script), device=device)
    listed = gridrun.environment.get("CUDA_VISIBLE_DEVICES", result["device"].get("uuid") or "")
    assert printed(gridrun, result) == f"yes,,{listed.split(',')[0] if device == 'gpu' else ''}\n"


@pytest.mark.parametrize("ending", ["itself", "timeout", signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(gridrun, ending):
    script = "sleep 600 & echo $!" + ("" if ending == "itself" else "; wait")
    gridrun.write("job.yaml", jobs(shell(script, timeout=1 if ending == "timeout" else 600)))
    output = gridrun.folder / "run/outputs/it/stdout.txt"
    with gridrun.start("run", "job.yaml", "--device", "cpu", "--out", "run") as process:
        child = int(wait_until(lambda: output.exists() and output.read_text()))
        if isinstance(ending, signal.Signals):
            process.send_signal(ending)
        process.communicate(timeout=60)
    wait_until(lambda: is_gone(child), seconds=10)


def test_metrics_take_the_last_match_and_say_what_they_lack(gridrun):
    script = "echo t: 1; echo t: -2.5e3 s; echo wall 7 >&2; echo rate: nan"
    metrics = {"T": r"t: (\S+)", "wall": r"wall (\d+)", "rate": "rate: (.*)", "gone": r"x(\d)"}
    result = only(gridrun, shell(script, metrics=metrics))
    assert result["metrics"] == {"T": -2500, "wall": 7}
    assert result["warnings"] == [
        "the pattern of the metric 'rate' finds 'nan', which is not a number",
        "the pattern of the metric 'gone' finds nothing in the output",
    ]


def test_metrics_reach_the_summary_the_csv_the_page_and_compare(gridrun):
    job = {
        "command": ["echo", "speed", "v"],
        "params": {"gain": 10, "v": "gain * n"},
        "sweep": {"params.n": [1, 2]},
        "metrics": {"speed": r"speed (\d+)"},
    }
    gridrun.write("job.yaml", jobs(job, device="cpu"))
    assert "speed 20" in gridrun("run", "job.yaml", "--out", "a").stdout
    gridrun("run", "job.yaml", "--out", "b", "--set", "params.gain=15")
    changes = gridrun.json("compare", "a", "b")["changes"]
    assert [(change["change"], change["detail"]) for change in changes] == [
        ("metrics_changed", "speed 10 -> 15"),
        ("metrics_changed", "speed 20 -> 30"),
    ]
    gridrun("report", "a", "b", "--csv", "all.csv", "--html", "page.html")
    with (gridrun.folder / "all.csv").open() as file:
        assert [float(row["metrics.speed"]) for row in csv.DictReader(file)] == [10, 20, 15, 30]


def test_limits_hold_any_job_to_fields_of_its_result(gridrun):
    def add(name, limits):
        return {"name": name, "op": "add", "shape": 8, "params": {"n": 4}, "limits": limits}

    results = gridrun.run(
        jobs(
            add(
                "within",
                {"verify.checked": {"min": "2 * n", "max": 8}, "outputs.c.shape.0": {"max": 8}},
            ),
            add("outside", {"verify.checked": {"min": 9}, "exact": {"max": 0}}),
            add("absent", {"kernel_ms.medain": {"max": 1}}),
            add("text", {"status": {"max": 1}}),
            shell("true", metrics={"m": "(1)"}, limits={"metrics.m": {"min": 0}}),
            shell("false", limits={"process.exit": {"max": 0}}, name="failed"),
        ),
        code=1,
    )
    assert {name: (it["reason"], it["message"]) for name, it in results.items()} == {
        "within": (None, None),
        "outside": (
            "limit",
            "verify.checked is 8, below its min of 9\nexact is 1, above its max of 0",
        ),
        "absent": ("limit", "the result has no kernel_ms.medain; did you mean 'median'?"),
        "text": ("limit", "status is not a number"),
        "it": ("limit", "the result has no metrics.m"),
        "failed": ("exit", "sh ended with exit code 1"),
    }


@pytest.mark.parametrize(
    ("job", "text"),
    [
        ({"command": "ls -l"}, "no shell splits it"),
        ({"command": []}, "a list of a program"),
        ({"command": ["./absent.sh"]}, "absent.sh"),
        ({"command": ["echo", [1]]}, "an argument"),
        ({"command": ["echo", {"n": None}]}, "there is no param 'n'"),
        (shell("", op="add"), "has no 'op'"),
        (shell("", timing="auto"), "has no 'timing'"),
        (shell("", sweep={"params.n": [1, 2]}), "nothing reads it"),
        (shell("", expect={"stdot": "x"}), "did you mean 'stdout'"),
        (shell("", expect={"exit": 256}), "from 0 to 255"),
        (shell("", expect={"stdout": "(a"}), "'(a' is not a regular expression"),
        (shell("", metrics={"m": "a"}), "needs a group"),
        (shell("", metrics={"a.b": "(a)"}), "cannot name a metric"),
        (shell("", metrics={"speed": "(a)"}, limits={"metrics.sped": {"min": 1}}), "'speed'?"),
        (shell("", limits={"x": 3}), "{min, max}"),
        (shell("", limits={"x": {"min": 2, "max": 1}}), "min is above its max"),
        ({"op": "add", "shape": 1, "metrics": {"m": "(a)"}}, "this job is not one"),
    ],
)
def test_mistakes_are_refused_at_their_place(gridrun, job, text):
    gridrun.write("job.yaml", jobs(job))
    errors = gridrun("check", "job.yaml", code=2).stderr
    assert text in errors
    assert "job.yaml:1:" in errors
