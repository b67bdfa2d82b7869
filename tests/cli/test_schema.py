"""Keeps the JSON Schema for editors in step with the parser."""

import json
import re

import jsonschema
import pytest
import yaml
from support import ROOT

SCHEMA = json.loads((ROOT / "scripts/packaging/job.schema.json").read_text())
DEFINITIONS = {**SCHEMA["definitions"], "top": SCHEMA}
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
# So far from every real word that the program lists them all, and suggests none.
UNKNOWN = "qqqqqqqq"


def builtin(**keys):
    return {"jobs": [{"op": "matmul", "shape": 4, **keys}]}


def own(**keys):
    job = {"kernel": {"file": "k.cu", "name": "k"}, "shape": 4, "outputs": ["y"], "args": ["y"]}
    return {"jobs": [{**job, "launch": {"block": 4}, **keys}]}


# For each definition, a job file with the given value in its place.
MAPS = {
    "top": lambda value: {**builtin(), **value},
    "node": lambda value: {**builtin(), "node": value},
    "job": lambda value: builtin(**value),
    "sizes": lambda value: builtin(shape=value),
    "launch": lambda value: builtin(launch=value),
    "verify": lambda value: builtin(verify=value),
    "timing": lambda value: builtin(timing=value),
    "range": lambda value: builtin(sweep={"seed": value}),
    "tune": lambda value: builtin(sweep={"seed": [1]}, tune=value),
    "baseline": lambda value: own(baseline=value),
    "kernel": lambda value: own(kernel=value),
    "reference": lambda value: own(reference=value),
    "input": lambda value: own(inputs={"x": value}),
    "output": lambda value: own(outputs={"y": value}),
    "expectation": lambda value: own(expect={"y": value}),
    "outcome": lambda value: {"jobs": [{"command": "true", "expect": value}]},
    "work": lambda value: own(work=value),
    "program": lambda value: {"jobs": [{"program": value}]},
    "limit": lambda value: builtin(limits={"seed": value}),
}
WORDS = {
    "op": lambda word: builtin(op=word, params={"value": 1} if word == "add_scalar" else {}),
    "dtype": lambda word: builtin(op="matmul" if word in ("tf32", "f16x3") else "add", dtype=word),
    "keep": lambda word: builtin(keep=word),
    "mode": lambda word: builtin(verify=word),
    "cache": lambda word: builtin(timing={"cache": word}),
    "relative_to": lambda word: builtin(verify={"relative_to": word}),
    "flag": lambda word: builtin(inputs={"a": {"cast": word}}),
}


def check(gridrun, document, code):
    gridrun.write("k.cu", "")
    assert VALIDATOR.is_valid(document) == (code == 0), document
    return gridrun("check", gridrun.write("job.yaml", json.dumps(document)), code=code).stderr


def listed_on_refusal(gridrun, document):
    message = check(gridrun, document, code=2)
    listing = re.search(f"'{UNKNOWN}'.*expected one of: (.*)", message)
    assert listing, message
    return set(listing[1].split(", "))


def test_the_schema_and_the_page_of_keys_are_what_the_program_prints(gridrun):
    advice = "scripts/update-keys writes them again"
    assert gridrun.json("keys") == SCHEMA, advice
    assert gridrun("keys").stdout == (ROOT / "docs/keys.md").read_text(), advice


def test_schema_is_well_formed_and_all_its_lists_are_tested():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    closed = {name for name, it in DEFINITIONS.items() if it.get("additionalProperties") is False}
    assert closed == set(MAPS)
    assert {name for name, it in DEFINITIONS.items() if "enum" in it} == set(WORDS)


@pytest.mark.parametrize("name", MAPS)
def test_keys_are_the_parsers(gridrun, name):
    listed = listed_on_refusal(gridrun, MAPS[name]({UNKNOWN: 1}))
    assert set(DEFINITIONS[name]["properties"]) == listed


@pytest.mark.parametrize("name", WORDS)
def test_fixed_words_are_the_parsers(gridrun, name):
    words = DEFINITIONS[name]["enum"]
    listed = listed_on_refusal(gridrun, WORDS[name](UNKNOWN))
    if name == "dtype":  # the message cuts this list short
        assert listed - {"..."} < set(words)
        listed = set(words)
    assert {word for word in words if isinstance(word, str)} == listed
    if name == "relative_to":  # "change" is only for an own kernel's in-place output
        words = ["value"]
    check(gridrun, {"jobs": [WORDS[name](word)["jobs"][0] for word in words]}, code=0)


def test_devices_are_the_parsers(gridrun):
    words = DEFINITIONS["device"]["anyOf"][0]["enum"]
    assert listed_on_refusal(gridrun, {**builtin(), "device": UNKNOWN}) == {*words, "gpu:N"}
    for device in [*words, "gpu:12"]:
        check(gridrun, {**builtin(), "device": device}, code=0)


@pytest.mark.parametrize(
    "document",
    [
        {"name": "no jobs"},
        {"jobs": []},
        {**builtin(), "version": 2},
        builtin(launch="fast"),
        builtin(timing="fast"),
        builtin(launch={"block": [1, 1, 1, 1]}),
        builtin(op="add", shape=[1] * 9),
        builtin(inputs={"a": {"uniform": [1]}}),
        builtin(outputs={"c": "c.png"}),
        builtin(expect={"c": {"digest": "abc"}}),
        builtin(sweep={"seed": 1}),
    ],
    ids=json.dumps,
)
def test_both_refuse_a_wrong_form(gridrun, document):
    assert "job.yaml:1:" in check(gridrun, document, code=2)


@pytest.mark.parametrize("path", sorted(ROOT.glob("jobs/**/*.yaml")), ids=lambda path: path.name)
def test_example_jobs_are_valid(path):
    VALIDATOR.validate(yaml.safe_load(path.read_text()))


def test_a_frozen_job_file_is_valid(gridrun):
    gridrun("run", ROOT / "jobs/files.yaml", "--device", "cpu", "--out", "run")
    frozen = yaml.safe_load((gridrun.folder / "run/jobs.yaml").read_text())
    assert frozen["frozen"]
    VALIDATOR.validate(frozen)
