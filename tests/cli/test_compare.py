"""compare: what changed, and the exit code that says whether it matters."""

import random

import pytest
from edited_runs import A100, H100, EditedRuns, Gpu, failed, only, timed

JOBS = """
jobs:
  - {name: sum, op: add, shape: [40, 100]}
  - {name: squares, op: square, shape: 100}
"""
FLEET = {"n1": [Gpu("GPU-a"), Gpu("GPU-b")], "n2": [Gpu("GPU-c"), Gpu("GPU-d")]}


@pytest.fixture
def runs(gridrun):
    return EditedRuns(gridrun, JOBS)


def changes(gridrun, *arguments, code):
    document = gridrun.json("compare", *arguments, code=code)
    assert document["exit_code"] == code
    assert document["verdict"] == {0: "passed", 1: "failed", 4: "slower"}[code]
    return [f"{c['change']} {c['case']} {c['where']}".strip() for c in document["changes"]]


def lasting(median, **options):
    return lambda result: timed(result, median, **options)


def other_output(result):
    result["outputs"]["c"]["digest"] = "0" * 32


def test_two_real_runs_agree(gridrun, device):
    for out in "ab":
        gridrun.run(JOBS, "--out", out, device=device)
    done = gridrun("compare", "a", "b")
    assert done.stdout == "baseline: a\nrun: b (finished)\npassed: 2 unchanged\n"
    assert done.stderr == ""


def test_another_seed_is_changed_inputs(gridrun):
    gridrun.run(JOBS, "--out", "a")
    gridrun.run(JOBS, "--out", "b", "--set", "sum:seed=1")
    assert changes(gridrun, "a", "b", code=1) == ["inputs_changed sum"]


def test_missing_cases_fail_and_new_ones_do_not(gridrun):
    gridrun.run(JOBS, "--out", "all")
    gridrun.run(JOBS, "--out", "one", "--only", "sum")
    assert changes(gridrun, "all", "one", code=1) == ["missing squares"]
    assert changes(gridrun, "one", "all", code=0) == ["new squares"]


def test_a_case_that_did_not_run_is_missing_even_if_it_never_has(gridrun, runs):
    runs.make("whole")
    runs.make("cut", only("sum", dict.clear))
    assert changes(gridrun, "whole", "cut", code=1) == ["missing sum"]
    assert changes(gridrun, "cut", "cut", code=1) == ["missing sum"]


def test_failures_count_even_if_they_are_old(gridrun, runs):
    runs.make("good")
    runs.make("bad", only("sum", failed), only("sum", other_output))
    assert changes(gridrun, "good", "bad", code=1) == ["new_failure sum"]
    assert changes(gridrun, "bad", "bad", code=1) == ["still_failing sum"]
    assert changes(gridrun, "bad", "good", code=0) == ["fixed sum"]
    text = gridrun("compare", "good", "bad", code=1).stdout
    assert "mismatch: 3 of 4000 elements are wrong" in text
    assert "again: gridrun reproduce bad --only sum\n" in text
    assert text.endswith("FAILED: 1 new failure, 1 unchanged\n")


def test_turning_the_check_off_is_no_fix(gridrun, runs):
    runs.make("bad", only("sum", failed))
    runs.make("blind", only("sum", lambda result: result.update(status="unverified")))
    assert changes(gridrun, "bad", "blind", code=0) == ["unverified sum"]


@pytest.mark.parametrize(
    ("exact", "status", "change", "code"),
    [
        (True, "passed", "outputs_changed", 1),
        (False, "passed", "within_tolerance", 0),
        (False, "unverified", "outputs_changed", 1),
    ],
)
def test_other_outputs_from_the_same_inputs(gridrun, runs, exact, status, change, code):
    def kind(result):
        result.update(exact=exact, status=status)

    runs.make("a", kind)
    runs.make("b", kind, only("sum", other_output))
    assert changes(gridrun, "a", "b", code=code) == [f"{change} sum"]


@pytest.mark.parametrize(
    ("median", "spread", "expected", "code"),
    [
        (1.10, 0.03, ["slower sum"], 4),
        (1.051, 0.002, ["slower sum"], 4),
        (1.049, 0.002, [], 0),
        (1.10, 0.30, ["inconclusive sum"], 0),
        (0.50, 0.01, ["faster sum"], 0),
    ],
)
def test_speed_is_judged_only_under_slower(gridrun, runs, median, spread, expected, code):
    runs.make("a")
    runs.make("b", only("sum", lasting(median, spread=spread)))
    assert changes(gridrun, "a", "b", "--slower", "5%", code=code) == expected
    assert changes(gridrun, "a", "b", code=0) == []


def test_repeats_never_trip_the_limit_and_a_tenth_slower_always_does(gridrun, runs):
    draw = random.Random(1).uniform
    for i in range(5):
        runs.make(f"same{i}", lasting(draw(0.985, 1.015), spread=draw(0.002, 0.03)))
        runs.make(f"slow{i}", lasting(1.1 * draw(0.985, 1.015), spread=draw(0.002, 0.03)))
    for i in range(5):
        for j in range(5):
            gridrun("compare", f"same{i}", f"same{j}", "--slower", "5%", code=0)
            gridrun("compare", f"same{i}", f"slow{j}", "--slower", "5%", code=4)


def test_a_difference_that_the_timer_cannot_resolve_is_inconclusive(gridrun, runs):
    runs.make("a", only("sum", lasting(0.0030)))
    runs.make("b", only("sum", lasting(0.0033)))
    assert changes(gridrun, "a", "b", "--slower", "5%", code=0) == ["inconclusive sum"]


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (lambda result: result["device"].update(name=A100), "on another device model"),
        (lasting(2, samples=1), "with under 3 samples"),
        (lambda result: result.update(cache="warm"), "with another cache setting"),
        (lambda result: result.update(dtype="tf32"), "with other shapes or dtypes"),
    ],
)
def test_unlike_timings_are_not_judged_and_it_says_so(gridrun, runs, edit, why):
    runs.make("a")
    runs.make("b", lasting(2), edit)
    done = gridrun("compare", "a", "b", "--slower", "5%", code=1 if "dtypes" in why else 0)
    assert f"for 0 results; not for 2 {why}" in done.stdout
    assert "--slower had nothing to go by" in done.stderr or "2 inputs changed" in done.stdout


def test_a_failure_outranks_slowness_and_throttling_is_named(gridrun, runs):
    def throttled(result):
        result["telemetry"] = {"throttled": True}

    runs.make("a")
    runs.make("b", lasting(2), throttled, only("squares", failed))
    arguments = ["a", "b", "--slower", "5%"]
    assert changes(gridrun, *arguments, code=1) == ["new_failure squares", "slower sum"]
    assert "+100.0%: 2 ms (throttled) against 1 ms" in gridrun("compare", *arguments, code=1).stdout


def test_each_gpu_is_compared_with_itself_when_one_drops_out(gridrun, runs):
    gpus = [Gpu("GPU-a"), Gpu("GPU-b"), Gpu("GPU-c", A100)]
    runs.make("a", only("GPU-c", lasting(2)), nodes={"n1": gpus})
    runs.make("b", only("GPU-c", lasting(2)), nodes={"n1": gpus[1:]})
    document = gridrun.json("compare", "a", "b", "--slower", "5%", code=1)
    assert [(c["change"], c["uuid"]) for c in document["changes"]] == [("missing", "GPU-a")] * 2
    assert document["speed"]["judged"] == 4


def test_a_silent_node_is_missing(gridrun, runs):
    runs.make("a", nodes=FLEET)
    runs.make("b", nodes={**FLEET, "n2": []})
    assert sorted(changes(gridrun, "a", "b", code=1)) == [
        f"missing {case} n2 gpu:{slot}" for case in ("squares", "sum") for slot in (0, 1)
    ]


def test_a_replaced_gpu_and_a_new_driver_are_environment(gridrun, runs):
    runs.make("a", nodes=FLEET)
    runs.make("b", nodes={**FLEET, "n1": [Gpu("GPU-a", driver="590"), Gpu("GPU-e", driver="590")]})
    assert gridrun.json("compare", "a", "b")["environment"] == [
        {"what": "driver", "before": "580.65", "now": "580.65, 590"},
        {"what": "n1 gpu:1", "before": "GPU-b", "now": "GPU-e"},
    ]


def test_one_gpu_is_a_baseline_for_a_fleet(gridrun, runs):
    runs.make("a")
    runs.make("b", only("GPU-d", other_output), nodes=FLEET)
    assert changes(gridrun, "a", "b", code=1) == [
        "outputs_changed sum n2 gpu:1",
        "outputs_changed squares n2 gpu:1",
    ]


def test_a_gpu_slower_than_its_model_is_flagged_even_if_it_always_was(gridrun, runs):
    nodes = {**FLEET, "old": [Gpu("GPU-e", A100)]}
    runs.make("a", only("GPU-c", lasting(1.2)), only("GPU-e", lasting(3)), nodes=nodes)
    flagged = ["slow_gpu sum n2 gpu:0", "slow_gpu squares n2 gpu:0"]
    assert changes(gridrun, "a", "a", "--slower", "5%", code=4) == flagged
    assert changes(gridrun, "a", "a", code=0) == flagged
    assert changes(gridrun, "a", "a", "--slower", "25%", code=0) == []


def test_the_fastest_launch_shape_and_its_ties_for_each_size(gridrun):
    def by_block(result):
        size, block = result["sweep"].values()
        timed(result, size / 1000 * {32: 2, 64: 1.004, 128: 1, 256: 1.03}[block])

    job = "jobs: [{op: add, sweep: {shape: [1000, 2000], launch.block: [32, 64, 128, 256]}}]"
    EditedRuns(gridrun, job).make("a", by_block)
    sweeps = gridrun.json("compare", "a", "a")["fastest_launches"]
    assert [(s["launch"], [tie["case"] for tie in s["ties"]], s["tried"]) for s in sweeps] == [
        ("grid [8] x block [128]", ["add[shape=1000,launch.block=64]"], 4),
        ("grid [16] x block [128]", ["add[shape=2000,launch.block=64]"], 4),
    ]
    assert "fastest of 4  add[shape=1000,launch.block=128]" in gridrun("compare", "a", "a").stdout


def test_a_fleet_has_one_fastest_launch_shape_for_each_model(gridrun):
    def by_block(result):
        odd_one_out = result["device"]["uuid"] in ("GPU-a", "GPU-e")
        timed(result, {64: 0.5 if odd_one_out else 2, 128: 1}[result["sweep"]["launch.block"]])

    runs = EditedRuns(gridrun, "jobs: [{op: add, shape: 128, sweep: {launch.block: [64, 128]}}]")
    runs.make("a", by_block, nodes={**FLEET, "old": [Gpu("GPU-e", A100)]})
    sweeps = gridrun.json("compare", "a", "a")["fastest_launches"]
    assert [(sweep["device"], sweep["case"], sweep["ties"]) for sweep in sweeps] == [
        (H100, "add[launch.block=128]", []),
        (A100, "add[launch.block=64]", []),
    ]


def test_names_and_messages_cannot_steer_the_terminal(gridrun):
    runs = EditedRuns(gridrun, r'jobs: [{name: "red\e[31m", op: add, shape: 4}]')
    runs.make("a", lambda result: failed(result, message="bell\a"))
    text = gridrun("compare", "a", "a", code=1).stdout
    assert r"red\x1b[31m" in text
    assert not {"\x1b", "\a"} & set(text)


@pytest.mark.parametrize("limit", ["5", "0.05", "-5%", "nan%", "5%%", "%", ""])
def test_a_limit_must_be_a_percentage(gridrun, limit):
    assert "such as 5%" in gridrun("compare", "a", "b", "--slower", limit, code=2).stderr


def test_a_folder_that_is_no_run_is_named(gridrun, runs):
    assert (
        "'nowhere' is not a run folder" in gridrun("compare", "original", "nowhere", code=2).stderr
    )
