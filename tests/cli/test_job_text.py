"""Job files as editors save them, and as gridrun writes them back."""

import filecmp
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from job_helpers import WRONG_DIGEST, digests, jobs, listed, refusal
from support import read_results

PLAIN = """\
jobs:
  - name: größe
    op: add
    dtype: float32
    inputs:
      a: {file: a.csv}
      b: {uniform: [0, 10]}
    launch: auto
    sweep:
      seed: [1, 2]
    outputs: {c: "sum.npy"}
"""


def in_capitals(text):
    for word in ["jobs", "op:", "add", "float32", "uniform", "auto", "seed", ".npy"]:
        text = text.replace(word, word.upper())
    return text


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(PLAIN.encode("utf-8-sig"), id="bom"),
        pytest.param(PLAIN.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(PLAIN.replace("\n", "\r\n").encode("utf-16"), id="utf-16"),
        pytest.param(("\ufeff" + PLAIN).encode("utf-16-be"), id="utf-16-be"),
        pytest.param(PLAIN.rstrip().encode(), id="no final newline"),
        pytest.param(PLAIN.replace("\n", " \t\n\n  \n").encode(), id="blanks"),
        pytest.param(PLAIN.replace("\n", "\n\t\n \t \r\n\t# why?\n").encode(), id="tabs in blanks"),
        pytest.param(PLAIN.replace("\n", " # it's\n# a: \"b\n").encode(), id="comments"),
        pytest.param(f"%YAML 1.1\n---\n{PLAIN}...\n".encode(), id="document marks"),
        pytest.param(f"---\n{PLAIN}---\n".encode(), id="closing dashes"),
        pytest.param(PLAIN.replace("[1, 2]", "['1', \"2\"]").encode(), id="quoted numbers"),
        pytest.param(in_capitals(PLAIN).encode(), id="capitals"),
    ],
)
def test_the_way_it_is_saved_changes_nothing(gridrun, saved):
    gridrun.write("a.csv", "1.5\n2.5\n")
    want = digests(gridrun.run(PLAIN))
    (gridrun.folder / "saved.yaml").write_bytes(saved)
    results = gridrun.json("run", "saved.yaml", "--device", "cpu")["results"]
    assert digests({result["case"]: result for result in results}) == want


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mistake_keeps_its_place_in_a_windows_file(gridrun, encoding):
    text = "device: tpu\r\njobs:\r\n  - op: add\r\n    shape: x\r\n"
    (gridrun.folder / "job.yaml").write_bytes(text.encode(encoding))
    errors = gridrun("check", "job.yaml", code=2).stderr
    assert "job.yaml:1:9: unknown device" in errors
    assert "job.yaml:4:12: unknown name" in errors


@pytest.mark.parametrize("name", ["my jobs, v2", "задачи 日本", "-a%d{0}'\"#$[*]", "caf\udce9"])
def test_odd_folder_names(gridrun, name):
    gridrun.write(f"{name}/data/a,b.csv", "3\n")
    job = gridrun.write(
        f"{name}/{name}.yaml", jobs("op: square, inputs: {a: {file: 'data/a,b.csv'}}")
    )
    gridrun("run", job, "--device", "cpu", f"--out={name}/out/")
    assert gridrun.json("reproduce", "--", f"{name}/out")["reproduced"]


def test_the_locale_changes_nothing(gridrun):
    """Turkish has a decimal comma, and its small I is not i."""
    if not Path("/usr/share/i18n/locales/tr_TR").exists():
        pytest.skip("no locales package")
    subprocess.run(["localedef", "-i", "tr_TR", "-f", "UTF-8", gridrun.folder / "tr"], check=True)
    turkish = {**gridrun.environment, "LOCPATH": str(gridrun.folder), "LC_ALL": "tr"}
    assert subprocess.check_output(["locale", "decimal_point"], env=turkish) == b",\n"
    gridrun.write("a.csv", "1234.5\n-INF\n")
    keys = "op: add, INPUTS: {a: {FILE: a.csv}, b: {constant: 0.25}}, outputs: {c: c.csv}"
    gridrun.run(jobs(keys), "--out", "out", env=turkish)
    assert (gridrun.folder / "out/outputs/add/c.csv").read_text() == "1234.75\n-inf\n"
    for name, environment in [("plain.csv", gridrun.environment), ("turkish.csv", turkish)]:
        gridrun("report", "out", "--csv", name, env=environment)
    assert filecmp.cmp(gridrun.folder / "plain.csv", gridrun.folder / "turkish.csv", shallow=False)


NAMES = [
    *[
        "010",
        "1e3",
        "null",
        "~",
        "yes",
        "<<",
        "-",
        "--json",
        "? x",
        "a: b",
        "a #b",
        "#",
        "*a",
        "&a",
    ],
    *["!t", "|", ">", "%", "@", "`", "'", '"', "\\", "[", "{a}", "1,000", "f(x", " a", "a ", "---"],
    *["a\nb", "a\tb", "a\r", "\x1b[31m", "\x7f", "\x85", "\xa0", "\u2028", "\ufeffa", "é", "🙂"],
    *["A", "a", "a?", "a*", "..", "../up", "/root", "a/b", ".hidden", "x" * 300, "x" * 301],
]


def test_any_name_survives_freezing_and_gets_a_folder_of_its_own(gridrun):
    def quoted(name):
        return '"' + "".join(f"\\U{ord(character):08x}" for character in name) + '"'

    text = jobs(*(f"name: {quoted(name)}, op: add, shape: 1" for name in NAMES))
    results = gridrun.run(text, "--out", "out")
    assert list(results) == NAMES
    assert [case["case"] for case in gridrun.json("check", "out/jobs.yaml")["cases"]] == NAMES
    files = {str(path).lower() for path in gridrun.folder.glob("out/outputs/*/c.npy")}
    assert len(files) == len(NAMES)
    assert "\x1b" not in gridrun("status", "out").stdout


@pytest.mark.parametrize(
    "dump", [json.dumps, yaml.dump, lambda document: yaml.dump(document, default_flow_style=True)]
)
def test_job_files_that_libraries_wrote(gridrun, dump):
    names = [
        *NAMES,
        "why?",
        "a ? b",
        "\\_",
        "\\\xa0",
        "\\ud83d\\ude00",
        "\ud7a3\ud7a3",
        "x🙂\xa0🙂'",
    ]
    names.remove("f(x")  # unquoted, it is taken for an expression that was split at a comma
    document = {"jobs": [{"name": name, "op": "add", "shape": (1, 2)} for name in names]}
    assert list(listed(gridrun, dump(document))) == names


def test_only_double_quotes_have_escapes(gridrun):
    names = [r"a\_b", r"'c\N\ud83d\ude00'", r'&n "d\_"', "why?", "a ? b"]
    text = "\ufeff" + jobs(*(f"name: {name}, op: add, shape: 1" for name in names))
    assert list(listed(gridrun, text)) == [r"a\_b", r"c\N\ud83d\ude00", "d\xa0", "why?", "a ? b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jobs:\n  - op:\xa0add\n", "2:8: type a plain space here"),
        ("jobs:\n  - op: add\n    shape:\xa04\n", "3:11: type a plain space here"),
        ("jobs:\n  - op:\xa0add\n    shape: 4\n", "2:8: type a plain space here"),
        ("jobs:\n  - op\xa0: add\n", "2:7: type a plain space here"),
        ("jobs: [{op:\xa0add}]\n", "1:12: type a plain space here"),
        ("jobs:\n  - op: add\n\xa0\xa0\xa0\xa0shape: 4\n", "3:1: type a plain space here"),
        ("jobs: !include [a.yaml]\n", "'!include' as a tag"),
        ("jobs: [!job {op: add, shape: 1}]\n", "'!job' as a tag"),
    ],
)
def test_what_cannot_be_seen_or_has_no_meaning_is_named(gridrun, text, cause):
    assert cause in refusal(gridrun, text)


def test_the_frozen_file_is_a_job_file_with_the_same_cases(gridrun):
    names = ["null.csv", "a, b.csv", "#1: (x.csv", "other/null.csv"]
    for value, name in enumerate(names):
        gridrun.write(name, f"{value}\n")
    text = f"""
        x-launch: &launch {{block: "min(n, 8)"}}
        defaults: {{seed: 010, params: {{n: 4}}, launch: *launch}}
        jobs:
          - op: add
            sweep: {{inputs.a.file: {json.dumps(names)}, dtype: [f32, f64]}}
          - op: matmul
            shape: n
            where: n != 2
            sweep: {{together: {{params.n: {{from: 1, to: 3}}, verify: [full, off, sample]}}}}
    """
    first = gridrun.run(text, "--set", "dtype=i32", "--out", "out")
    assert len(first) == 6
    for name in names:
        (gridrun.folder / name).unlink()
    gridrun("run", "out/jobs.yaml", "--out", "again")
    again = {result["case"]: result for result in read_results(gridrun.folder / "again")}
    assert list(digests(again).items()) == list(digests(first).items())


@pytest.mark.parametrize("name", ["it's a*", "-x", "--json", "a\\[b]?"])
def test_a_failure_prints_the_command_that_repeats_it_alone(gridrun, name):
    sweep = "sweep: {shape: [[1, 2], 3]}"
    text = jobs(f"name: {json.dumps(name)}, op: add, {sweep}, {WRONG_DIGEST}")
    first = next(iter(listed(gridrun, text)))
    summary = gridrun("run", "job.yaml", "--device", "cpu", "--out", "my run", code=1).stdout
    program, *command = shlex.split(summary.split("again: ")[1].split(os.linesep)[0])
    assert program == "gridrun"
    assert [result["case"] for result in gridrun.json(*command, code=1)["results"]] == [first]


def test_a_swept_value_must_be_utf8_since_it_is_part_of_an_id(gridrun):
    job = gridrun.folder / "job.yaml"
    job.write_bytes(b"jobs: [{op: add, shape: 1, sweep: {outputs.c: [caf\xe9(1).npy, b.npy]}}]\n")
    assert "job.yaml:1:48: this value is not UTF-8" in gridrun("check", job, code=2).stderr
