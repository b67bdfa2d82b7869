"""gridrun list, and the commit that a run records."""

import subprocess

from job_helpers import WRONG_DIGEST, jobs

SUM = "op: add, shape: 4"


def test_runs_are_listed_oldest_first_at_any_depth(gridrun):
    gridrun.run(jobs(SUM), "--out", "runs/z/deep")
    gridrun.run(jobs(f"{SUM}, {WRONG_DIGEST}"), "--out", "runs/a", code=1)
    gridrun.write("runs/broken/journal/manifest.json", "{")
    (gridrun.folder / "runs/latest").symlink_to("a")
    listed = [(run["folder"], run.get("verdict")) for run in gridrun.json("list")["runs"]]
    assert listed == [("runs/broken", None), ("runs/z/deep", "passed"), ("runs/a", "failed")]
    assert "runs/a" not in gridrun("list", "runs/z").stdout
    assert "no folder 'nowhere'" in gridrun("list", "nowhere", code=2).stderr


def test_a_run_records_the_commit_of_its_job_files_folder(gridrun):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", "-C", job.parent, *identity, *words], text=True)

    def recorded(out):
        return gridrun.json("run", job, "--device", "cpu", "--out", out)["git"]

    job = gridrun.write("project/job.yaml", jobs(SUM))
    assert recorded("outside") is None
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add a job"]):
        git(*words)
    clean = {"commit": git("rev-parse", "HEAD").strip(), "dirty": False}
    assert recorded("project/clean") == clean
    job.write_text(jobs(SUM, SUM))
    assert recorded("dirty") == {**clean, "dirty": True}
    assert gridrun.json("reproduce", "project/clean")["git"] == clean
