"""A record holds only its own run's results, each under the id that the plan gives it."""

import json
import shutil

import pytest
from support import ROOT

SEEDS = "jobs: [{op: add, shape: 4, sweep: {seed: [1, 2, 3, 4]}}]"
OLD_RUNS = ROOT / "tests/released/0.1.0/runs"
READERS = [["status"], ["resume"], ["reproduce"], ["report", "--csv", "-"], ["compare", "run"]]


def journal_of(folder):
    (journal,) = (folder / "journal").glob("*.jsonl")
    return journal


def assert_refused(gridrun, cause):
    for command in READERS:
        assert cause in gridrun(*command, "run", code=2).stderr


@pytest.fixture
def run(gridrun):
    gridrun.run(SEEDS, "--out", "run")
    return gridrun.folder / "run"


def test_a_journal_of_another_run_of_the_same_file_is_refused(gridrun, run):
    gridrun.run(SEEDS, "--out", "other")
    shutil.copy(journal_of(gridrun.folder / "other"), run / "journal")
    assert_refused(gridrun, "a journal of another run")


@pytest.mark.parametrize("keeps_its_own", [True, False])
def test_so_is_one_among_runs_that_have_no_id(gridrun, keeps_its_own):
    run = shutil.copytree(OLD_RUNS / "killed", gridrun.folder / "run")
    if not keeps_its_own:
        journal_of(run).unlink()
    shutil.copy(journal_of(OLD_RUNS / "finished"), run / "journal")
    assert_refused(gridrun, "a journal of another run")


def test_a_result_under_another_id_is_refused(gridrun, run):
    journal = journal_of(run)
    journal.write_text(journal.read_text().replace('"case":"add[seed=3]"', '"case":"add[seed=2]"'))
    assert_refused(gridrun, "no case number 2 with the id 'add[seed=2]'")


def test_a_plan_in_another_order_is_refused_before_anything_has_run(gridrun, run):
    journal_of(run).unlink()
    manifest = json.loads((run / "journal/manifest.json").read_text())
    del manifest["digests"]["jobs.yaml"]
    (run / "journal/manifest.json").write_text(json.dumps(manifest))
    gridrun.write("run/jobs.yaml", SEEDS.replace("1, 2, 3, 4", "4, 3, 2, 1"))
    assert_refused(gridrun, "other ids, or another order")


def test_fields_of_a_later_version_are_kept(gridrun, run):
    journal = journal_of(run)
    journal.write_text(journal.read_text().replace('"round":0,', '"round":0,"later":[1],'))
    assert [result["later"] for result in gridrun.json("resume", "run")["results"]] == [[1]] * 4
