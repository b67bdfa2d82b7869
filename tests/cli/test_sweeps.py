"""Defaults, anchors, sweeps and the options that choose among cases."""

import pytest
from job_helpers import WRONG_DIGEST, digests, jobs, listed, refusal


def test_defaults_merge_map_by_map_but_a_source_is_replaced_whole(gridrun):
    merged = gridrun.run("""
        defaults:
          op: add
          shape: n * m
          params: {n: 2, m: 3}
          launch: {block: 4, grid: 2}
          inputs: {a: {constant: 1, save: a.npy}, b: {constant: 2}}
        jobs:
          - params: {m: 5}
            launch: {grid: 3}
            inputs: {a: {formula: i}}
    """)["add"]
    inputs = "inputs: {a: {formula: i}, b: {constant: 2}}"
    plain = gridrun.run(jobs(f"op: add, shape: 10, launch: {{block: 4, grid: 3}}, {inputs}"))["add"]
    assert [merged[key] for key in ("launch", "inputs", "outputs")] == [
        plain[key] for key in ("launch", "inputs", "outputs")
    ]


def test_anchors_and_merge_keys(gridrun):
    text = """
        x-small: &small {shape: 2, dtype: u8}
        x-wide: &wide {op: add, dtype: f64, shape: &big [8, 9]}
        jobs:
          - {name: earlier-wins, <<: [*small, *wide]}
          - {name: own-wins, dtype: i32, <<: *wide}
          - {name: alias, op: square, shape: *big}
    """
    got = [(case["dtype"], case["shape"]) for case in listed(gridrun, text).values()]
    assert got == [("u8", [2]), ("i32", [8, 9]), ("f32", [8, 9])]


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        (
            "sweep: {dtype: [FLOAT, u8], seed: [1e3, 2**4]}",
            "dtype=f32,seed=1000 dtype=f32,seed=16 dtype=u8,seed=1000 dtype=u8,seed=16",
        ),
        ("sweep: {seed: {from: 1, to: 3}}", "seed=1 seed=2 seed=3"),
        ("sweep: {seed: {from: 1, to: 6, step: 4}}", "seed=1 seed=5"),
        ("sweep: {seed: {from: 4, to: 0, step: -2}}", "seed=4 seed=2 seed=0"),
        ("sweep: {seed: {from: 3, to: 12, times: 2}}", "seed=3 seed=6 seed=12"),
        ("sweep: {seed: {from: 2**64 - 1, to: 2**64 - 1}}", "seed=18446744073709551615"),
        ("sweep: {launch.block: [8, [2, 4]]}", "launch.block=8 launch.block=[2,4]"),
        ("sweep: {inputs.a: [{constant: 0.5}]}", "inputs.a={constant:0.5}"),
        (
            "sweep: {together: {shape: [5, 6], seed: {from: 1, to: 2}}, dtype: [u8]}",
            "shape=5,seed=1,dtype=u8 shape=6,seed=2,dtype=u8",
        ),
        ("sweep: {where: [0, 1]}", "where=1"),
        ("sweep: {params.n: {from: -1, to: 0}}, seed: n + 1", "params.n=-1 params.n=0"),
        ("sweep: {params.n: {from: 1, to: 9}}, where: n % 4 == 0", "params.n=4 params.n=8"),
    ],
)
def test_case_ids(gridrun, keys, labels):
    want = [f"add[{label}]" for label in labels.split()]
    assert list(listed(gridrun, jobs(f"op: add, shape: 4, {keys}"))) == want


def test_a_swept_case_is_the_job_written_out(gridrun):
    sweep = "sweep: {dtype: [f32, i32], params.n: [3, 5]}"
    swept = gridrun.run(jobs(f"op: matmul, shape: {{m: n, n: n, k: 2 * n}}, {sweep}"))
    alone = gridrun.run(jobs("op: matmul, dtype: i32, shape: {m: 3, n: 3, k: 6}"))
    case = "matmul[dtype=i32,params.n=3]"
    assert digests(swept)[case] == digests(alone)["matmul"]
    assert (swept[case]["job"], swept[case]["sweep"]) == ("matmul", {"dtype": "i32", "params.n": 3})
    assert len({result["outputs"]["c"]["file"] for result in swept.values()}) == 4


TWO_JOBS = jobs(
    "name: one, op: add, shape: n, sweep: {params.n: [1, 2]}",
    "name: 'a:b=c', op: add, shape: [3, 4]",
)


@pytest.mark.parametrize(
    ("arguments", "shapes"),
    [
        (["--set", "params.n=7"], {"one": [7], "a:b=c": [3, 4]}),
        (["--set=one:params.n=2**3", "--set", "a:b=c:shape=[5,6]"], {"one": [8], "a:b=c": [5, 6]}),
        (["--set", "a:b=c:shape.1=9", "--only", "a*"], {"a:b=c": [3, 9]}),
        (["--set", "params.n=1", "--set", "params.n=5", "--only", "one"], {"one": [5]}),
        (["--set", "one:where=n > 1"], {"one[params.n=2]": [2], "a:b=c": [3, 4]}),
        (["--only", "one"], {"one[params.n=1]": [1], "one[params.n=2]": [2]}),
        (["--only", "one[params.n=2]"], {"one[params.n=2]": [2]}),
        (["--only", "a:?=c", "--only", "*n=1]"], {"one[params.n=1]": [1], "a:b=c": [3, 4]}),
        (["--only", "[ab]*"], {"a:b=c": [3, 4]}),
    ],
)
def test_set_and_only(gridrun, arguments, shapes):
    results = gridrun.run(TWO_JOBS, *arguments, "--out", "out")
    assert {case: result["outputs"]["c"]["shape"] for case, result in results.items()} == shapes
    assert [result["case"] for result in gridrun.json("status", "out")["results"]] == list(shapes)


def test_a_param_that_only_a_range_reads_can_be_set(gridrun):
    text = jobs("op: add, shape: 1, params: {last: 9}, sweep: {seed: {from: 1, to: last}}")
    assert list(listed(gridrun, text, "--set", "params.last=2")) == ["add[seed=1]", "add[seed=2]"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "params.m=1"], "params.m is set, but nothing reads it"),
        (["--set", "a:b=c:params.n=1"], "params.n is set, but nothing reads it"),
        (["--set", "n=1"], "unknown path 'n'; a param is written params.n"),
        (["--set", "dtyp=f64"], "unknown path 'dtyp'; did you mean 'dtype'?"),
        (["--set", "launch.blok=1"], "unknown key 'blok' in launch; did you mean 'block'?"),
        (["--set", "once:seed=1"], "there is no job 'once'; did you mean 'one'?"),
        (["--set", "seed"], "expected PATH=VALUE or JOB:PATH=VALUE"),
        (["--set", "seed="], "seed has no value"),
        (["--set", "seed=-1"], "--set seed:1:1: seed must be at least 0"),
        (["--set", "name=x"], "'name' cannot be swept or set"),
        (["--set", "where=0"], "'where' leaves no case to run"),
        (["--only", "one", "--only", "onee"], "--only 'onee' selects no case; did you mean 'one'?"),
        (["--only", "one[seed=99]"], "selects no case; that job's first is 'one"),
    ],
)
def test_bad_set_and_only(gridrun, arguments, message):
    assert message in refusal(gridrun, TWO_JOBS, *arguments)


def test_a_failure_stops_the_rest_only_with_fail_fast(gridrun):
    text = jobs("op: add, shape: 1", f"op: add, shape: 2, {WRONG_DIGEST}", "op: add, shape: 3")

    def statuses(results):
        return [result["status"] for result in results]

    assert statuses(gridrun.run(text, code=1).values()) == ["passed", "failed", "passed"]
    stopped = gridrun.run(text, "--fail-fast", "--out", "out", code=1)
    assert statuses(stopped.values()) == ["passed", "failed", "not_run"]
    assert gridrun.json("status", "out", code=1)["state"] == "stopped"
    resumed = gridrun.json("resume", "out", code=1)
    assert statuses(resumed["results"]) == ["passed", "failed", "passed"]
