"""scripts/nightly: silent when all is well, and the verdict as its exit code."""

import json
import shutil
import signal

import pytest
from edited_runs import EditedRuns, Gpu, failed, only
from private_slurm import Slurm, eventually, is_installed
from support import ROOT, Gridrun, wait_until

JOB = "{device: cpu, jobs: [{name: sum, op: add, shape: 100}]}"
WRONG = ["--set", "expect={c: {digest: " + "a" * 32 + "}}"]


@pytest.fixture
def nightly(gridrun):
    """As installed, beside the program."""
    script = gridrun.folder / "bin" / "gridrun-nightly"
    script.parent.mkdir()
    shutil.copy(ROOT / "scripts" / "nightly", script)
    (script.parent / "gridrun").symlink_to(gridrun.program)
    gridrun.write("my job.yaml", JOB)
    return Gridrun(script, gridrun.folder, {"PATH": "/usr/bin:/bin"})


@pytest.fixture
def home(gridrun):
    return gridrun.folder / "runs" / "my job"


def nights(home):
    return sorted(path.name for path in (home / "nights").iterdir())


def page_data(home):
    page = (home / "report.html").read_text()
    return json.loads(page.split('type="application/json">')[1].split("</script>")[0])


def set_baseline_time(home, milliseconds):
    (journal,) = (home / "baseline" / "journal").glob("*.jsonl")
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    for line in lines:
        if "case" in line:
            line["kernel_ms"].update(dict.fromkeys(("median", "q1", "q3"), milliseconds))
    journal.write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_good_nights_are_silent_and_the_first_stays_the_baseline(nightly, home):
    for _ in range(3):
        done = nightly("my job.yaml")
        assert done.stdout + done.stderr == ""
    assert (home / "baseline").resolve().parent.name == nights(home)[0]
    assert (home / "latest").resolve().name == nights(home)[2]
    assert len(page_data(home)["history"]["runs"]) == 3
    assert (home / "junit.xml").read_text().count("<testcase") == 1
    assert len((home / "results.csv").read_text().splitlines()) == 2
    assert "passed: 1 unchanged" in nightly("my job.yaml", "--verbose").stdout


def test_a_failure_is_news_and_is_never_pinned(nightly, home):
    text = nightly("my job.yaml", "--pin", *WRONG, code=1).stdout
    assert text.startswith("gridrun-nightly: FAILED: my job.yaml")
    assert f"report: {home}/nights/{nights(home)[0]}/report.html\n" in text
    assert "again: gridrun reproduce" in text
    assert page_data(home)["verdict"] == "failed"
    assert not (home / "baseline").is_symlink()


def test_a_changed_result_is_news_every_night_until_it_is_pinned(nightly, home):
    nightly("my job.yaml")
    for _ in range(2):
        assert "inputs changed" in nightly("my job.yaml", "--set", "seed=1", code=1).stdout
    assert "<failure" in (home / "junit.xml").read_text()
    nightly("my job.yaml", "--set", "seed=1", "--pin")
    assert nightly("my job.yaml", "--set", "seed=1").stdout == ""


def test_slower_is_exit_4(nightly, home):
    job = ["my job.yaml", "--set", "shape=1e6", "--set", "timing={samples: 5}"]
    nightly(*job)
    set_baseline_time(home, 1e-6)
    assert "SLOWER" in nightly(*job, code=4).stdout
    assert page_data(home)["verdict"] == "slower"
    assert nightly(*job, "--slower=off").stdout == ""


def test_asking_about_speed_that_nothing_measures_is_news(nightly):
    assert "--slower had nothing to go by" in nightly("my job.yaml", "--slower", "5%").stdout


def test_it_prunes_only_its_own_nights_and_no_baseline(nightly, home):
    for _ in range(3):
        nightly("my job.yaml")
    pinned, chosen, old = nights(home)
    shutil.copytree(home / "nights" / old, home / "nights" / "0-copy")
    (home / "nights" / "0-notes").mkdir()
    for _ in range(3):
        nightly("my job.yaml", "--keep", "2", "--baseline", home / "nights" / chosen / "run")
    assert nights(home)[:-2] == ["0-copy", "0-notes", pinned, chosen]
    assert old not in nights(home)


def test_a_lost_baseline_is_an_error_and_not_replaced(nightly, home):
    nightly("my job.yaml")
    shutil.rmtree((home / "baseline").resolve())
    assert "is not a run folder" in nightly("my job.yaml", code=2).stdout
    assert not (home / "baseline").exists()
    assert page_data(home)["comparison"] is None


def test_a_damaged_old_night_costs_only_the_history(nightly, home):
    for _ in range(2):
        nightly("my job.yaml")
    (home / "latest" / "run" / "journal" / "manifest.json").write_text("?")
    assert "damaged" in nightly("my job.yaml").stdout
    assert page_data(home)["history"] is None


def test_a_bad_job_leaves_no_stale_report(nightly, home):
    nightly("my job.yaml")
    nightly.write("my job.yaml", "jobs: [{op: ad}]")
    assert "did you mean 'add'" in nightly("my job.yaml", code=2).stdout
    assert not (home / "report.html").exists()
    assert not (home / "junit.xml").exists()


def test_no_gpu_is_exit_3(nightly):
    nightly("my job.yaml")
    nightly.environment["CUDA_VISIBLE_DEVICES"] = ""
    assert "THE MACHINE FAILED" in nightly("my job.yaml", "--device", "gpu", code=3).stdout


def test_it_never_overlaps_itself_and_passes_a_signal_on(nightly, home):
    with nightly.start("my job.yaml", "--set", "soak=5m") as first:
        try:
            wait_until(lambda: list(home.glob("latest/run/journal/*.jsonl")))
            assert "still running" in nightly("my job.yaml", code=5).stderr
            assert len(nights(home)) == 1
        finally:
            first.terminate()
        assert "INTERRUPTED" in first.communicate(timeout=60)[0]
    assert first.returncode == 128 + signal.SIGTERM
    assert nightly("my job.yaml").stdout == ""


@pytest.mark.skipif(not is_installed(), reason="Slurm is not installed")
def test_it_submits_and_waits_out_a_job_that_outlived_it(nightly, home):
    fleet = ["my job.yaml", "--nodes", "n[1-2]"]
    with Slurm() as slurm:
        nightly.environment = slurm.environment
        assert nightly(*fleet).stdout == ""
        assert [row["node"] for row in page_data(home)["rows"]] == ["n1", "n2"]
        with nightly.start(*fleet, "--", "--hold") as held:
            try:
                eventually(lambda: slurm("squeue", "-h", "-o%r").count("JobHeld") == 2)
            finally:
                held.terminate()
            held.communicate(timeout=60)
        assert "still running" in nightly(*fleet, code=5).stderr
        slurm.clear()


@pytest.fixture
def night_of(gridrun, nightly):
    """Runs the script with a program whose `run` copies a prepared run, and returns the mail."""
    stand_in = gridrun.write(
        "stand-in",
        f"""
        #!/bin/sh
        [ "$1" = run ] || exec '{gridrun.program}' "$@"
        cp -r "$PREPARED" "$3"
        if grep -q '"run_id"' "$3/journal/manifest.json"
        then '{gridrun.program}' work "$3" --merge
        else '{gridrun.program}' resume "$3"
        fi
        exec '{gridrun.program}' status "$3"
        """,
    )
    stand_in.chmod(0o755)
    for client in ("sbatch", "squeue", "scancel", "sinfo", "scontrol"):  # no Slurm is in reach
        (gridrun.folder / "bin" / client).symlink_to("/bin/false")
    nightly.environment["PATH"] = f"{gridrun.folder}/bin:/usr/bin:/bin"

    def mail(prepared, code):
        nightly.environment["PREPARED"] = prepared
        return nightly("my job.yaml", "--gridrun", stand_in, code=code).stdout.splitlines()

    return mail


def test_a_bad_nights_mail_is_short_and_has_a_verdict_for_each_bad_node(gridrun, night_of):
    runs = EditedRuns(gridrun, "jobs: [{op: add, sweep: {shape: {from: 1, to: 20}}}]")
    fleet = {f"n{n}": [Gpu(f"GPU-{n}-{i}") for i in range(2)] for n in range(8)}
    assert night_of(runs.make("good", nodes=fleet), code=0) == []
    wrong = only("GPU-3-1", lambda result: failed(result, "unstable", "launch 7 differs"))
    runs.make("bad", wrong, nodes={**fleet, "n7": []}, day=2)
    mail = night_of(runs.damage("bad", "GPU-5-0", shard=5), code=3)
    assert sorted(line for line in mail if line.startswith(("FAILED", "unknown"))) == [
        "FAILED n3: GPU-3-1: add[shape=1]: launch 7 differs",
        "FAILED n5: gpu 0 (GPU-5-0): 2 new uncorrected ECC errors",
        "unknown n7: it never reported",
    ]
    assert sum("scontrol update NodeName=" in line for line in mail) == 2
    assert len(mail) <= 20
    mail = night_of(runs.make("silent", nodes={**fleet, "n7": []}, day=3), code=3)
    assert "unknown n7: it never reported" in mail
    assert len(mail) <= 20


def test_a_damaged_gpu_fails_a_night_whose_cases_passed(gridrun, night_of, home):
    runs = EditedRuns(gridrun, JOB)
    mail = night_of(runs.damage(runs.make("a"), "GPU-0"), code=1)
    assert "FAILED desk: gpu 0 (GPU-0): 2 new uncorrected ECC errors" in mail
    assert not (home / "baseline").is_symlink()


def test_it_overwrites_nothing_of_the_users(nightly):
    mine = nightly.write("data/results.csv", "mine")
    assert "is not this script's" in nightly("my job.yaml", "--dir", "data", code=2).stderr
    assert list(mine.parent.iterdir()) == [mine]
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([], "no job file given"),
        (["gone.yaml"], "there is no job file 'gone.yaml'"),
        (["--device", "cpu", "my job.yaml"], "the job file must come before '--device'"),
        (["my job.yaml", "--keep", "0"], "--keep takes a whole number"),
        (["my job.yaml", "--slower", "5"], "--slower takes a percentage"),
        (["my job.yaml", "--dir"], "--dir needs a value"),
        (["my job.yaml", "--out", "x"], "--out does not go with"),
    ],
)
def test_a_bad_command_line_runs_nothing(nightly, home, arguments, problem):
    assert problem in nightly(*arguments, code=2).stderr
    assert not home.exists()


def test_a_night_that_verified_nothing_is_news_and_is_never_pinned(nightly, home):
    text = nightly("my job.yaml", "--set", "verify=off").stdout
    assert text.startswith("gridrun-nightly: UNVERIFIED: my job.yaml")
    assert page_data(home)["verdict"] == "unverified"
    assert not (home / "baseline").is_symlink()
