"""Each limit just below and just above, in 2 GiB of address space."""

import resource

import pytest
from job_helpers import jobs, limited, listed, refusal

CAPPED = {"preexec_fn": limited(resource.RLIMIT_AS, 2 << 30)}
GOOD = jobs("op: add, shape: 1")


@pytest.fixture(autouse=True)
def _few_threads(gridrun):
    """Each thread takes address space for its stack and its heap."""
    gridrun.environment["OMP_NUM_THREADS"] = "2"


def with_nodes(count):
    # The job takes 8 nodes, and the two keys and the outer list 3.
    rows, rest = divmod(count - 11, 1000)
    row = ", ".join("1" * 999)
    return GOOD + f"x-row: &row [{row}]\nx-all: [{'*row, ' * (rows - 1)}{'1, ' * rest}]\n"


def with_cases(count):
    sweep = f"op: add, shape: 1, where: 0, sweep: {{seed: {{from: 2, to: {count}}}}}"
    return jobs("name: add, op: add, shape: 1", sweep)


def with_chained_params(count):
    chain = "".join(f"p{i}: p{i + 1}, " for i in range(1, count))
    return jobs(f"op: add, shape: p1, params: {{{chain}p{count}: 1}}")


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("make", "limit", "message"),
    [
        (lambda size: (GOOD + "#").ljust(size, "x"), 4 << 20, "a job file has a limit of 4 MiB"),
        (lambda n: f"{GOOD}x-a: {'[' * (n - 1)}{']' * (n - 1)}", 64, "the limit of 64"),
        (with_nodes, 10**6, "more than the limit of 1000000 nodes"),
        (lambda axes: jobs(f"op: add, shape: {[1] * axes}"), 8, "9 axes; the limit is 8"),
        (with_cases, 10**6, "more than the limit of 1000000 cases"),
        (lambda n: jobs(f"name: add, op: subset_sums, shape: {n}"), 32, "32"),
        (lambda n: jobs(f"op: add, shape: {'(' * n}1{')' * n}"), 64, "a nesting of 64"),
        (lambda n: jobs(f"op: add, shape: {'1'.rjust(n, '0')}"), 4096, "4096 characters"),
        (with_chained_params, 64, "deeper than the limit of 64"),
        (lambda n: jobs(f"op: add, shape: 1, print: {n}"), 10_000, "print has a limit of 10000"),
    ],
    ids=[
        "bytes",
        "nesting",
        "nodes",
        "axes",
        "cases",
        "items",
        "brackets",
        "length",
        "chain",
        "print",
    ],
)
def test_at_and_past_a_limit(gridrun, make, limit, message):
    assert list(listed(gridrun, make(limit), **CAPPED)) == ["add"]
    assert message in refusal(gridrun, make(limit + 1), **CAPPED)


def alias_bomb():
    levels = [f"x-{n}: &a{n} [{f'*a{n - 1}, ' * 10}]\n" for n in range(1, 30)]
    return "x-0: &a0 [1]\n" + "".join(levels) + GOOD


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (alias_bomb, "the limit of 1000000 nodes"),
        (lambda: "[" * (4 << 20), "the limit of 64"),
        (lambda: jobs("op: add, sweep: {shape: {from: 0, to: 2**62}}"), "1000000 cases"),
    ],
    ids=["aliases", "brackets", "range"],
)
def test_far_past_a_limit(gridrun, make, message):
    assert message in refusal(gridrun, make(), **CAPPED)


def test_a_case_too_large_for_memory_fails_alone(gridrun, device):
    shapes = "[2**40, [2**40, 2**40], 5]"
    text = jobs(f"op: add, keep: none, sweep: {{shape: {shapes}}}")
    huge, uncountable, small = gridrun.run(text, device=device, code=1).values()
    assert (huge["reason"], uncountable["reason"], small["status"]) == (
        "memory",
        "memory",
        "passed",
    )
    assert huge["message"].startswith("needs 12.0 TiB of ")
    assert huge["message"].endswith(" is free")


@pytest.mark.unsanitized
def test_the_address_space_cap_counts_as_the_hosts_memory(gridrun):
    result = gridrun.run(jobs("op: add, shape: 2**28, keep: none"), code=1, **CAPPED)["add"]
    assert result["reason"] == "memory"
    assert result["message"].startswith("needs 3.0 GiB of host memory")


def test_outputs_too_large_for_the_disk_stop_the_run_before_it_starts(gridrun):
    gridrun.write("job.yaml", jobs("op: add, shape: 1", "op: add, shape: 2**58"))
    assert "need at least 1.0 EiB" in gridrun("run", "job.yaml", "--device", "cpu", code=3).stderr
    assert not (gridrun.folder / "runs").exists()
