"""`tune`, `baseline` and rankings. Built-ins have real times on the CPU, and own kernels none."""

import csv
import json
import sys

import pytest
import yaml
from support import ROOT, read_results

ADD = """
jobs:
  - name: sum
    op: add
    shape: n
    launch: {block: block, grid: grid}
    timing: {samples: 4}
    sweep: {params.n: [100, 3000], params.block: [32, 64, 2048], params.grid: {from: 1, to: 6}}
    where: grid != 3
    tune: {over: [params.block, params.grid], budget: 10}
"""

SCALE = """
template <int Factor>
__global__ void scale(const float* x, float* y, int n) {
  static_assert(Factor != 0, "no factor");
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = Factor * x[i];
}
__global__ void thrice(const float* x, float* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = 3 * x[i];
}
cudaError_t launch_scale(const float* x, float* y, int n, int block) {
  scale<2><<<(n + block - 1) / block, block>>>(x, y, n);
  return cudaGetLastError();
}
"""

SCALE_JOB = """
jobs:
  - name: scale
    kernel: {file: scale.cu, name: scale, template: [factor]}
    params: {n: 100, factor: 2, block: 32}
    shape: n
    inputs: {x: {uniform: [-1, 1]}}
    outputs: [y]
    args: [x, y, n]
    launch: {block: block}
    expect: {y: {formula: 2 * x}}
"""


def tune(gridrun, text, *arguments, device="cpu", code=0):
    gridrun.write("scale.cu", SCALE)
    job = gridrun.write("job.yaml", text)
    return gridrun.json("run", job, "--device", device, "--out", "run", *arguments, code=code)


def scale_job(**keys):
    document = yaml.safe_load(SCALE_JOB)
    document["jobs"][0].update(keys)
    document["jobs"][0] = {key: value for key, value in document["jobs"][0].items() if value}
    return json.dumps(document)


def statuses(run):
    return {result["case"]: result["status"] for result in run["results"]}


def test_each_search_has_its_budget_and_a_winner_that_runs_again(gridrun, device):
    run = tune(gridrun, ADD, device=device)
    assert run["counts"]["total"] == 20
    assert [best["search"] for best in run["best"]] == ["sum[params.n=100]", "sum[params.n=3000]"]
    for result in run["results"]:
        assert result["sweep"]["params.grid"] != 3
        too_large = result["sweep"]["params.block"] == 2048
        assert result["status"] == ("skipped" if too_large else "passed")
        assert result["reason"] == ("launch" if too_large else None)
    assert run["counts"]["skipped"] == list(statuses(run).values()).count("skipped") > 0
    assert json.loads((gridrun.folder / "run/run.json").read_text())["best"] == run["best"]
    assert not list((gridrun.folder / "run/outputs").iterdir())

    again = gridrun.json("run", "run/best.yaml")["results"]
    for best, result in zip(run["best"], again, strict=True):
        winner = next(each for each in run["results"] if each["case"] == best["case"])
        assert len(winner["tune"]["turns"]) == 3
        assert best["kernel_ms"] == sorted(winner["tune"]["turns"], key=lambda t: t["median"])[1]
        assert (result["case"], result["launch"]) == (best["search"], winner["launch"])
        assert result["outputs"]["c"]["digest"] == winner["outputs"]["c"]["digest"]


def test_the_terminal_and_the_csv_rank_searches_and_plain_sweeps(gridrun):
    run = tune(gridrun, ADD)
    text = gridrun("status", "run").stdout
    assert "search sum[params.n=100]: tried 10 of 18 points" in text
    assert text.count("winner\n") == 2
    gridrun("report", "run", "--csv", "run.csv", "--junit", "run.xml")
    rows = list(csv.DictReader((gridrun.folder / "run.csv").open()))
    assert {row["case"] for row in rows if row["rank"] == "1"} == {b["case"] for b in run["best"]}
    assert all((row["rank"] == "") == (row["status"] == "skipped") for row in rows)
    assert (gridrun.folder / "run.xml").read_text().count("<skipped") == run["counts"]["skipped"]

    plain = gridrun("run", "job.yaml", "--device=cpu", "--set=tune=false", "--set=params.block=32")
    ranks = plain.stdout.split("ranking sum[params.n=3000]\n")[1].splitlines()
    assert ranks[0].split()[:4] == ["rank", "grid", "kernel", "to"]
    assert sorted(line.split()[1] for line in ranks[1:6]) == ["1", "2", "4", "5", "6"]
    assert "1.00x" in ranks[1]
    assert "winner" not in plain.stdout


def test_reproduce_tries_the_same_points_and_compare_misses_none(gridrun):
    run = tune(gridrun, ADD, "--set", "tune.budget=0.05s")
    again = gridrun.json("reproduce", "run", "--out", "again")
    assert again["reproduced"]
    assert statuses(again) == statuses(run)
    for result in run["results"][:2]:
        one = gridrun.json("reproduce", "run", "--only", result["case"], code=None)
        assert one["cases"][0]["verdict"] == "identical"
        assert len(one["results"]) == 1
    gridrun("run", "job.yaml", "--device=cpu", "--set=tune.budget=4", "--out=fewer")
    gridrun("compare", "run", "fewer")
    gridrun("run", "job.yaml", "--device=cpu", "--only=sum[params.n=100]", "--out=half")
    assert "missing" in gridrun("compare", "run", "half", code=1).stdout


def test_a_billion_points_are_not_listed(gridrun):
    axis = {"from": 1, "to": 1000}
    job = {
        "op": "add",
        "shape": 10,
        "launch": {"block": "a", "grid": "b", "shared": "c"},
        "timing": {"samples": 2},
        "sweep": {"params.a": axis, "params.b": axis, "params.c": axis},
        "where": "a % 32 == 0",
        "tune": {"budget": 12},
    }
    run = tune(gridrun, json.dumps({"jobs": [job, {"op": "square", "shape": 5}]}))
    assert run["counts"]["passed"] == 13
    assert run["results"][0]["case"] == "square"
    assert run["best"][0]["sweep"]["params.a"] % 32 == 0
    assert gridrun.json("check", "job.yaml")["searches"][0]["points"] == 10**9
    assert gridrun.json("reproduce", "run", "--only", run["best"][0]["case"])["reproduced"]
    assert len(gridrun.json("generate", "job.yaml", "--out", "inputs")["files"]) == 3


def test_only_and_set_narrow_a_search(gridrun):
    run = tune(gridrun, ADD, "--only", "*n=100,*block=64*")
    assert [result["sweep"]["params.grid"] for result in run["results"]] == [1, 2, 4, 5, 6]
    assert gridrun.json("status", "run")["best"] == run["best"] != []
    fixed = gridrun.json("check", "job.yaml", "--set=params.block=32", "--set=params.grid=1")
    assert [search["points"] for search in fixed["searches"]] == [1, 1]


def test_a_search_stays_in_one_shard(gridrun, tmp_path):
    gridrun.environment = {**gridrun.environment, "PATH": str(tmp_path / "no-slurm")}
    job = gridrun.write("job.yaml", ADD)
    gridrun("submit", job, "--dry-run", "--out=run", "--device=cpu", "--shards=2")
    assert len(gridrun.json("status", "run", code=3)["shard_states"]) == 2
    gridrun("report", "run", "--junit", "run.xml", "--html", "run.html", "--csv", "run.csv")
    assert (tmp_path / "run.xml").read_text().count("<error") == 2
    gridrun("work", "run", "--shard", "1/2")
    half = gridrun.json("status", "run", code=3)
    assert (half["counts"]["total"], len(half["best"])) == (10, 1)
    gridrun("work", "run", "--shard", "0/2")
    results = read_results(tmp_path / "run")
    assert len({(result["shard"], result["sweep"]["params.n"]) for result in results}) == 2
    assert len(yaml.safe_load((tmp_path / "run/best.yaml").read_text())["jobs"]) == 2


def test_what_was_not_verified_does_not_win(gridrun):
    run = tune(gridrun, ADD, "--set", "verify=off")
    assert (run["verdict"], run["best"]) == ("unverified", [])
    assert not (gridrun.folder / "run/best.yaml").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("tune.over=[params.blok]", "does not sweep 'params.blok'; did you mean 'params.block'"),
        ("tune.budget=0", "budget must be at least 1"),
        ("tune.budget=3 days", "a time such as 90s"),
        ("tune.budjet=3", "did you mean 'budget'"),
        ("tune=5", "{over, budget}"),
        ("params.block=4096", "no point can be launched"),
        ("where=grid > 9", "'where' leaves no case"),
        ("baseline={file: a.cu, name: a}", "for a job with its own 'kernel'"),
    ],
)
def test_mistakes_are_named(gridrun, setting, message):
    job = gridrun.write("job.yaml", ADD)
    assert message in gridrun("check", job, "--set", setting, code=2).stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("op: add, shape: 1, tune: {}", "this job has none"),
        ("op: add, shape: 1, tune: {}, sweep: {seed: {from: 0, to: 2e6}}", "give a 'budget'"),
        ("op: add, shape: 1, tune: {budget: 1}, sweep: {seed: {from: 0, to: 2e9}}", "points in a"),
        ("op: add, shape: 1, tune: {over: []}, sweep: {seed: {from: 0, to: 2e4}}", "10000 search"),
        ("op: add, shape: 1, sweep: {tune.budget: [1, 2]}", "cannot be swept"),
        ("command: [echo, '{n}'], tune: {}, sweep: {params.n: [1, 2]}", "has no 'tune'"),
    ],
)
def test_what_cannot_be_searched_is_refused(gridrun, keys, message):
    job = gridrun.write("job.yaml", f"jobs: [{{{keys}}}]")
    assert message in gridrun("check", job, code=2).stderr


@pytest.mark.nvcc
def test_a_point_that_does_not_compile_is_skipped_unless_all_are(gridrun, device):
    job = scale_job(sweep={"params.factor": [0, 2, 3]}, tune={"budget": 3})
    run = tune(gridrun, job, device=device, code=1)
    assert list(statuses(run).values()) == ["skipped", "passed", "failed"]
    assert "no factor" in run["results"][0]["message"]
    winners = [best["case"] for best in run["best"]]
    assert winners == (["scale[params.factor=2]"] if device == "gpu" else [])
    alone = gridrun.json("reproduce", "run", "--only", "*=0]", code=1)["results"][0]
    assert alone["reason"] == "compile"
    assert "none could run" in alone["message"]


@pytest.mark.nvcc
def test_a_launcher_that_cuda_refuses_is_skipped(gridrun, device):
    job = scale_job(
        kernel={"file": "scale.cu", "name": "launch_scale"},
        launch=None,
        args=["x", "y", "n", "block"],
        sweep={"params.block": [2048, 64]},
        tune={"budget": 2},
    )
    assert list(statuses(tune(gridrun, job, device=device)).values()) == ["skipped", "passed"]


@pytest.mark.nvcc
def test_the_reference_is_computed_once_for_each_set_of_inputs(gridrun):
    calls = gridrun.folder / "calls.txt"
    gridrun.write(
        "wanted.py",
        f"""
        def wanted(x):
            with open({str(calls)!r}, "a") as log:
                print(len(x), file=log)
            return 2 * x
        """,
    )
    job = scale_job(
        expect=None,
        reference={"file": "wanted.py", "function": "wanted"},
        sweep={"params.n": [10, 20], "params.block": [32, 64, 128]},
        tune={"budget": 6},
        baseline={"file": "scale.cu", "name": "scale<2>", "launch": {"block": 4}},
    )
    run = tune(gridrun, json.dumps({"python": sys.executable, **json.loads(job)}))
    assert list(statuses(run).values()) == ["passed"] * 6
    assert calls.read_text().split() == ["10", "20"]


@pytest.mark.nvcc
def test_only_a_point_that_leaves_all_as_a_passed_one_did_shares_its_verdict(gridrun, device):
    gridrun.write(
        "add.cu",
        """
        __global__ void add(float* x, float* y, int n, int mode) {
          const int i = threadIdx.x;
          if (mode != 2) y[i] += x[i];
          if (i != n - 1) return;
          if (mode == 3) x[i] = 0;
          if (mode == 4) y[n] = 0;
          if (mode == 5) y[i] += 1;
          if (mode == 6) y[i] = nextafterf(y[i], 9);
        }
        """,
    )
    job = scale_job(
        kernel={"file": "add.cu", "name": "add"},
        params={"n": 32, "block": 32},
        inputs={"x": {"uniform": [1, 2]}, "y": {"uniform": [1, 2]}},
        args=["x", "y", "n", "mode"],
        expect={"y": {"formula": "x + y"}},
        sweep={"params.mode": {"from": 0, "to": 7}},
        tune={"budget": 8},
    )
    results = tune(gridrun, job, device=device, code=1)["results"]
    reasons = [None, None, "unwritten", "input_modified", "out_of_bounds", "mismatch", None, None]
    assert [result["reason"] for result in results] == reasons
    first, same, *_, rounded, last = results
    assert "download" not in same["stage_ms"]
    for key in ("inputs", "outputs"):
        assert first[key] == same[key] == last[key]
    assert first["verify"]["outputs"] == same["verify"]["outputs"] != rounded["verify"]["outputs"]
    assert rounded["outputs"] != first["outputs"]


@pytest.mark.nvcc
def test_a_baseline_is_verified_as_a_kernel_or_a_launcher(gridrun, device):
    launcher = {"file": "scale.cu", "name": "launch_scale", "args": ["x", "y", "n", 64]}
    wrong = {"file": "scale.cu", "name": "thrice", "launch": {"block": 1, "grid": 1}}
    job = scale_job(sweep={"baseline": [launcher, wrong]})
    right, failed = tune(gridrun, job, device=device, code=1)["results"]
    assert (right["status"], right["baseline"]["status"]) == ("passed", "passed")
    if device == "gpu":
        ratio = right["baseline"]["kernel_ms"]["median"] / right["kernel_ms"]["median"]
        assert right["speedup"] == pytest.approx(ratio, rel=0.01)
    assert failed["reason"] == "mismatch"
    assert failed["message"].startswith("the baseline thrice failed")
    gridrun.write("job.yaml", scale_job(baseline={"file": "scale.cu", "name": "launch_scale"}))
    assert "for the baseline" in gridrun("check", "job.yaml", "--device", device, code=2).stderr


@pytest.mark.nvcc
@pytest.mark.unsanitized
def test_the_example(gridrun, device):
    settings = ["--set=params.n=100", "--set=tune.budget=2", "--device", device]
    run = gridrun.json("run", ROOT / "jobs/kernels/tune.yaml", *settings)
    assert run["counts"]["passed"] == 2
    if device == "gpu":
        assert run["best"][0]["speedup"] > 0
    else:
        assert "cublas_sgemm did not run" in run["results"][0]["warnings"][-1]
