"""report: JUnit XML, CSV, and where the files go."""

import csv
import json
from xml.etree import ElementTree

import pytest
from edited_runs import EditedRuns, Gpu, failed, only, timed

JOBS = """
name: night
jobs:
  - {name: sum, op: add, shape: 100}
  - {name: v1.2, op: add_scalar, shape: 100, sweep: {params.value: [-1, 2]}}
"""
PINNED_WRONGLY = f"""
name: night
jobs:
  - {{name: bad, op: add, shape: 4, expect: {{c: {{digest: {"a" * 32}}}}}}}
  - {{name: good, op: add, shape: 4}}
  - {{name: blind, op: add, shape: 4, verify: off}}
"""


@pytest.fixture
def runs(gridrun):
    return EditedRuns(gridrun, JOBS)


def junit(gridrun, *arguments):
    return ElementTree.fromstring(gridrun("report", *arguments, "--junit", "-").stdout)


def outcomes(root):
    return {
        test.get("name"): [child.tag for child in test if child.tag != "system-out"]
        for test in root.iter("testcase")
    }


def totals(element):
    names = ("tests", "failures", "errors", "skipped")
    return [int(element.get(name)) for name in names if name in element.attrib]


def table(gridrun, *arguments):
    gridrun("report", *arguments, "--csv", "out.csv")
    with (gridrun.folder / "out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def test_junit_of_a_real_run(gridrun):
    results = gridrun.run(PINNED_WRONGLY, "--out", "a", code=1)
    root = junit(gridrun, "a")
    assert outcomes(root) == {"bad": ["failure"], "good": [], "blind": ["skipped"]}
    assert totals(root) == [3, 1, 0]
    assert set(root.attrib) == {"name", "tests", "failures", "errors", "time"}  # as xUnit allows
    assert [totals(suite) for suite in root] == [[1, 1, 0, 0], [1, 0, 0, 0], [1, 0, 0, 1]]
    failure = root.find("testsuite/testcase[@classname='night.bad']/failure")
    text = f"mismatch: {results['bad']['message']}\nagain: gridrun reproduce a --only bad"
    assert failure.text == text
    assert failure.attrib == {"type": "mismatch", "message": text.splitlines()[0]}


def test_cases_left_by_a_dead_run_are_errors_but_not_after_fail_fast(gridrun, runs):
    assert outcomes(junit(gridrun, runs.make("a", only("sum", dict.clear))))["sum"] == ["error"]
    gridrun.run(PINNED_WRONGLY, "--out", "b", "--fail-fast", code=1)
    assert outcomes(junit(gridrun, "b"))["good"] == ["skipped"]


def test_junit_names_are_unique_over_gpus_and_runs(gridrun, runs):
    nodes = {"n1": [Gpu("GPU-a"), Gpu("GPU-b")], "n2": [Gpu("GPU-c")]}
    root = junit(gridrun, runs.make("a", nodes=nodes), runs.make("b", nodes=nodes), "./a/")
    names = [(test.get("classname"), test.get("name")) for test in root.iter("testcase")]
    assert len(set(names)) == len(names) == 18
    assert ("b.v1_2", "v1.2[params.value=2] on n1 gpu:1") in names


def test_junit_fails_what_compare_fails(gridrun, runs):
    runs.make("a")
    runs.make("b", only("sum", lambda result: timed(result, 2)))
    assert totals(junit(gridrun, "b", "--baseline", "a")) == [3, 0, 0]
    (failure,) = junit(gridrun, "b", "--baseline", "a", "--slower", "5%").iter("failure")
    assert failure.text == "slower: +100.0%: 2 ms against 1 ms"
    gridrun.run(JOBS, "--out", "part", "--only", "sum")
    root = junit(gridrun, "part", "--baseline", "a")
    assert [failure.get("type") for failure in root.iter("failure")] == ["missing"] * 2


def test_any_text_makes_legal_xml(gridrun):
    name = "<a b=\"c\">&]]> 'é' \x1b"
    runs = EditedRuns(gridrun, json.dumps({"jobs": [{"name": name, "op": "add", "shape": 1}]}))
    folder = runs.make("latin\udce9", lambda result: failed(result, message="\0\x08\uffff\n<b>"))
    gridrun("report", folder, "--junit", "out.xml")
    test = ElementTree.parse(gridrun.folder / "out.xml").find(".//testcase")
    assert test.get("name") == name.replace("\x1b", r"\x1b")
    assert test.find("failure").text.startswith("mismatch: \\x00\\x08\ufffd\n<b>\n")


def test_csv_holds_each_result_of_each_run(gridrun):
    results = gridrun.run(JOBS, "--out", "a")
    gridrun.run("jobs: [{op: add, sweep: {shape: [[2, 3]]}}]", "--out", "b")
    rows = table(gridrun, "b", "a")
    assert [(row["run"], row["sweep.params.value"], row["sweep.shape"]) for row in rows] == [
        ("a", "", ""),
        ("a", "-1", ""),
        ("a", "2", ""),
        ("b", "", "[2,3]"),
    ]
    for row, (case, result) in zip(rows[:3], results.items(), strict=True):
        assert (row["case"], row["status"], row["checked"]) == (case, "passed", "100")
        assert float(row["median_ms"]) == result["kernel_ms"]["median"]
        assert row["output_digests"] == "c:" + result["outputs"]["c"]["digest"]


def test_csv_text_is_never_a_formula(gridrun):
    formulas = ["=1+1", "+1", "-A1", "@SUM(A1)", " =1"]
    jobs = [{"name": name, "op": "add", "shape": 1} for name in [*formulas, 'a,"b";=c']]
    runs = EditedRuns(gridrun, json.dumps({"jobs": jobs}))
    rows = table(gridrun, runs.make("a", lambda result: failed(result, message="\t=1\n\x1b")))
    assert [row["job"] for row in rows] == [*(f"'{name}" for name in formulas), 'a,"b";=c']
    assert rows[0]["message"] == "'\t=1\n\\x1b"


def test_it_writes_all_three_and_succeeds_for_a_failed_run(gridrun, runs):
    files = {"html": "new/r.html", "junit": "a/r.xml", "csv": "r.csv"}
    options = [f"--{kind}={name}" for kind, name in files.items()]
    document = gridrun.json("report", runs.make("a", failed), *options)
    assert document == {"run": "a", "verdict": "failed", "files": files, "exit_code": 0}
    assert all("sum" in (gridrun.folder / name).read_text() for name in files.values())


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([], "report needs --html FILE"),
        (["--html", "x", "--csv", "./x"], "two reports would both go to"),
        (["--html", "original"], "it needs a file's name"),
        (["--csv", "original/results.jsonl"], "part of a run's record"),
        (["--csv", "original/outputs/sum/c.npy"], "part of a run's record"),
        (["--csv", "-", "--json"], "--json has standard output"),
        (["--csv", "x", "--slower", "5%"], "--slower needs --baseline"),
        (["nowhere", "--csv", "x"], "'nowhere' is not a run folder"),
    ],
)
def test_bad_requests_change_nothing(gridrun, runs, arguments, problem):
    def files():
        return {path: path.read_bytes() for path in gridrun.folder.rglob("*") if path.is_file()}

    before = files()
    assert problem in gridrun("report", "original", *arguments, code=2).stderr
    assert files() == before
