"""Mistakes in job files. In each text, § stands before the place that the error must point at."""

import re

import pytest
from job_helpers import jobs, refusal

GOOD = "jobs:\n  - op: add\n    shape: 4\n"

BAD_KEYS = [
    ("§shap: 5", "unknown key 'shap' in a job; did you mean 'shape'?"),
    ("§shape: 5", "repeated key 'shape'"),
    ("§Shape: 5", "repeated key 'shape'"),
    ("§seed:\n    keep: all", "seed has no value; it must be a number or an expression"),
    ("seed: §2**64", "seed is 18446744073709551616, past the limit of 18446744073709551615"),
    ("dtype: §flaot32", "unknown dtype 'flaot32'; did you mean 'float32'?"),
    ("dtype: §tf32", "add has no dtype tf32; it takes f32, f64, f16, bf16, i32, i64, u32, u8"),
    ("keep: §fail", "unknown keep 'fail'; expected one of: all, failed, none"),
    ("verify: §[full]", "verify mode must be a word such as 'full', not a list"),
    ("verify: {rtol: §-1}", "rtol must be finite and not negative"),
    ("timeout: §10d", "timeout must be seconds, or a time such as 90s, 10m or 2h, not '10d'"),
    ("timeout: §0", "timeout must be above 0"),
    ("timing: {cache: §hot}", "unknown cache 'hot'"),
    ("kernel: §{file: k.cu}", "a job has either 'op' or 'kernel', not both"),
    ("args: §[a]", "'args' is for a job with its own 'kernel'"),
    ("params: {§my-n: 1}", "'my-n' cannot name a param"),
    ("launch: {§blocks: 256}", "unknown key 'blocks' in launch; did you mean 'block'?"),
    ("launch: §{grid: 2}", "launch needs a 'block'"),
    ("launch: {block: §[64, 32]}", "block [64, 32] has 2048 threads; the limit is 1024"),
    ("launch: {block: §0}", "block [0] is illegal: its x size must be from 1 to the limit of 1024"),
    ("launch: {block: 1, grid: §[1, 65536]}", "grid [1, 65536] is illegal: its y size must be"),
    ("launch: {block: 1, shared: §1e6}", "1000000 bytes of shared memory is illegal"),
    ("inputs: {§x: {constant: 1}}", "unknown key 'x' in inputs; expected one of: a, b"),
    ("inputs: {a: §a.npy}", "the input 'a' must be a source, such as"),
    ("inputs: {a: {constant: 1, §formula: i}}", "the input 'a' has two sources"),
    ("inputs: {a: {uniform: §[1, 1]}}", "the lower bound must be below the upper"),
    ("inputs: {a: {uniform: §[-3e38, 3e38]}}", "the bounds and their distance must be finite"),
    ("inputs: {a: {normal: §[0]}}", "normal takes a list of two numbers, [mean, sd]"),
    ("inputs: {a: {values: §[1, 2]}}", "values has the shape [2], but the job needs [4]"),
    ("inputs: {a: {formula: §i1}}", "'i1' names an axis that the shape [4] lacks"),
    ("inputs: {a: {formula: §sin(i)}}", "an input cannot use exp, log, tanh, sin, cos or erf"),
    ("inputs: {a: {file: §none.npy}}", "cannot read '"),
    ("dtype: u8\n    inputs: {a: {constant: §256}}", "u8 cannot hold 256"),
    ("dtype: u8\n    inputs: {a: {formula: §100 * i}}", "at element [3]: u8 cannot hold 300"),
    ("dtype: u8\n    inputs: {a: {uniform: §[0, 257]}}", "the bounds for u8 must be whole numbers"),
    ("dtype: i32\n    inputs: {a: {normal: §[0, 1]}}", "'normal' gives fractions"),
    ("outputs: {c: §../c.npy}", "a file name must be a plain name"),
    ("outputs: {c: §c.png}", "a file name must be one that ends in .npy, .bin, .csv or .txt"),
    ("inputs: {a: {save: x.npy}}\n    outputs: {c: §X.npy}", "two arrays of this job would be"),
    ("expect: {c: {digest: §abc}}", "digest must be 32 hex digits"),
    ("sweep: {§params.n: [1, 2]}", "params.n is swept, but nothing reads it"),
    ("sweep: {seed: §[]}", "the sweep of seed has no values"),
    ("sweep: {seed: §5}", "the sweep of seed must be a list, or a range {from, to}, not '5'"),
    ("sweep: {seed: [1000, §1e3]}", "1000 comes twice in this sweep"),
    ("sweep: {seed: {from: 1, to: 4, step: §0}}", "step must not be 0"),
    ("sweep: {together: {seed: [1], print: §[1, 2]}}", "paths under 'together' need lists of one"),
    ("where: §m > 1", "unknown name 'm' in where"),
    ("launch: {block: 1, grid: §min(n, 8)}", "'min(n' has no closing ')'. Inside {} or [], YAML"),
    ("launch: {block: [§max(n,2), 3]}", "'max(n' has no closing ')'"),
    ("launch: {block: [§1,000]}", "YAML reads '1,000' as two items: write 1000 or 1.000 for"),
    ("params: {n: §1,500}", "YAML reads '1,500' as two items"),
    ("params: {§n:1}", "'n:1' needs a space after the colon: 'n: 1'"),
    ("name: §'open\n    seed: 1", "this quote is not closed"),
    ('name: §"open\n  - name: "next"', "this quote is not closed"),
    ("params: &loop {n: §*loop}", "this alias is inside its own anchor"),
    ("where: §!n", "YAML reads '!n' as a tag, and a job file has none; to negate, write 'not'"),
    (" seed§: 1", "not valid YAML: illegal map value. On this line and the one before, check"),
    ("<<: §5", "'<<' takes a map or a list of maps"),
]
BAD_FILES = [
    ("§jbos: []\n" + GOOD, "unknown key 'jbos' at the top level; did you mean 'jobs'?"),
    ("§seed: 1\n" + GOOD, "unknown key 'seed' at the top level; it belongs in a job"),
    ("version: §2\n" + GOOD, "this gridrun reads version 1 of the job file"),
    ("device: §cuda\n" + GOOD, "unknown device 'cuda'"),
    ("jobs: §[]\n", "the list of jobs is empty"),
    ("jobs:\n  §op: add\n", "jobs must be a list, with '- ' before each job"),
    ("§- op: add\n", "a job file must be a map with a 'jobs' list, not a list"),
    ("jobs:\n  - §shape: 1\n", "this job has no 'op' or 'kernel'"),
    ("jobs:\n  - §op: add\n", "this job needs a 'shape', or an input that has one"),
    (jobs("op: §matmull, shape: 1"), "unknown op 'matmull'; did you mean 'matmul'?"),
    (jobs("op: §add_scalar, shape: 1"), "add_scalar needs the param 'value'"),
    (jobs("op: matmul, shape: §[2, 2]"), "the shape of matmul must be one number or {m: ..., n:"),
    (jobs("op: matmul, shape: §{m: 2, n: 2}"), "matmul needs the size 'k'"),
    (jobs("op: add, inputs: {a: {values: [[1, 2], §[3]]}}"), "values is ragged"),
    (jobs("name: 日本語, op: add, shape: §x"), "unknown name 'x' in shape"),
    (GOOD + "    name: a\n  - name: §a\n    op: add\n    shape: 1\n", "another job is named 'a'"),
    (
        jobs("op: add, shape: 1, sweep: {seed: [1]}", "name: §'add[seed=1]', op: add, shape: 1"),
        "another job has a case with the id 'add[seed=1]' too",
    ),
    (
        jobs("op: square, shape: 2e5, inputs: {a: {formula: §1 // (i - 5000)}}"),
        "at element [5000]: '1 // (i - 5000)' divides by zero",
    ),
    ("§```yaml\n" + GOOD + "```\n", "this is a Markdown fence, not YAML"),
    ("jobs:\n§\t- op: add\n", "a tab is used as indentation"),
    (GOOD + "§\tseed: 1\n", "a tab is used as indentation"),
    (GOOD + "    §\tseed: 1\n", "a tab is used as indentation"),
    (GOOD + "---\n§" + GOOD, "a second YAML document starts here"),
    ("{jobs: [{op: add, shape: 1}]}§,\n", "a second YAML document starts here"),
    ("  name: x\n§" + GOOD, "a second YAML document starts here"),
]


@pytest.mark.parametrize(
    ("text", "message"),
    [(f"{GOOD}    {keys}\n", message) for keys, message in BAD_KEYS] + BAD_FILES,
    ids=[message[:40] for _, message in BAD_KEYS + BAD_FILES],
)
def test_a_mistake_is_shown_in_its_place(gridrun, text, message):
    before = text[: text.index("§")].split("\n")
    line, column = len(before), len(before[-1]) + 1
    text = text.replace("§", "")
    first, source, caret = refusal(gridrun, text).splitlines()
    assert first.startswith(f"job.yaml:{line}:{column}: {message}")
    assert source == f"{line:5} | " + text.split("\n")[line - 1].replace("\t", "\\x09")
    assert caret == "      | " + "^".rjust(column)


@pytest.mark.parametrize("text", ["", "# only a comment\n", "---\n"])
def test_an_empty_file(gridrun, text):
    assert "the file is empty; it needs a 'jobs' list" in refusal(gridrun, text)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (GOOD.replace("\n", "\r").encode(), "lines end in CR alone"),
        (GOOD.replace("shape: ", "shape:\xa0").encode(), "this line has a no-break space"),
        (f"{GOOD}    name: größe\n".encode("latin-1"), "this name is not UTF-8"),
    ],
)
def test_a_cause_that_editors_hide_is_named(gridrun, saved, cause):
    (gridrun.folder / "job.yaml").write_bytes(saved)
    assert cause in gridrun("check", "job.yaml", code=2).stderr


def test_an_unclosed_bracket(gridrun):
    assert "Is a '}' or ']' missing?" in refusal(gridrun, GOOD + "    launch: {block: 4\n")


def test_independent_mistakes_are_reported_together_in_order(gridrun):
    text = """
        devise: cpu
        jobs:
          - op: add
            shape: 1.5
            keep: some
            launch: {block: 2000}
          - op: mul
            dtype: f128
          - op: add
            shape: 1
            sweep: {seed: []}
    """
    lines = re.findall(r"^job\.yaml:(\d+):", refusal(gridrun, text), re.MULTILINE)
    assert lines == ["1", "4", "5", "6", "7", "8", "11"]


def test_a_mistake_in_a_sweep_is_told_once_with_its_first_case(gridrun):
    text = jobs("op: add, shape: 1, launch: {block: n}, sweep: {params.n: {from: 1000, to: 9000}}")
    errors = refusal(gridrun, text)
    assert errors.count("job.yaml:") == 1
    assert errors.endswith("in case add[params.n=1025]\n")


def test_a_flood_of_mistakes_is_cut_short(gridrun):
    errors = refusal(gridrun, GOOD + "".join(f"    key{i}: 1\n" for i in range(200_000)))
    assert errors.count("unknown key") == 25
    assert errors.endswith("there are more mistakes than these\n")


@pytest.mark.parametrize("path", [r"C:\Users\a.csv", r"data\masses.csv"])
def test_a_windows_path_in_double_quotes(gridrun, path):
    gridrun.write("job.yaml", f'{GOOD}    inputs: {{a: {{file: "{path}"}}}}\n')
    assert "a backslash starts an escape" in gridrun("check", "job.yaml", code=2).stderr
