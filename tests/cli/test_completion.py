"""Keeps bash completion in step with --help."""

import re
import subprocess

import pytest
from support import ROOT

# Calls the registered function as bash does, with the command, the word and the one before.
PRESS_TAB = """
source "$0"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
[[ $(complete -p "${1##*/}") =~ -F\\ ([^ ]+) ]]
"${BASH_REMATCH[1]}" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
for reply in "${COMPREPLY[@]}"; do echo "$reply"; done
"""


def offers(program, *words, cwd=None):
    script = ROOT / "scripts/packaging/completion.bash"
    command = ["bash", "-c", PRESS_TAB, script, program, *words]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return sorted(done.stdout.splitlines())


def first_words(help_text):
    return [line.split()[0] for line in help_text.splitlines() if re.match(r"  \S", line)]


def test_offers_every_command_and_its_options(gridrun, program):
    commands = first_words(gridrun("--help").stdout)
    assert "run" in commands
    assert offers(program, "") == sorted([*commands, "--help", "--version"])
    for command in commands:
        options = first_words(gridrun(command, "--help").stdout)
        assert offers(program, command, "--") == sorted(options), command


def test_offers_the_nightly_scripts_options(tmp_path):
    nightly = tmp_path / "gridrun-nightly"
    nightly.symlink_to(ROOT / "scripts/nightly")
    options = first_words(subprocess.check_output([nightly, "--help"], text=True))
    assert offers(nightly, "--") == sorted([*options, "--help"])
    assert offers(nightly, "grid", cwd=tmp_path) == ["gridrun-nightly"]


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        (["rep"], ["report", "reproduce"]),
        (["run", "my"], ["my job.yaml", "my run"]),
        (["run", "--bundle", "my j"], ["my job.yaml"]),
        (["status", ""], ["my run"]),
        (["compare", "my run", ""], ["my run"]),
        (["run", "--out", ""], ["my run"]),
        (["run", "--device", ""], ["all", "auto", "cpu", "gpu"]),
        (["run", "--device", "=", "c"], ["cpu"]),
        (["run", "--set", ""], []),
        (["ops", ""], ["--help", "--json"]),
        (["submit", "my job.yaml", "--", "--"], []),
    ],
    ids=str,
)
def test_offers_what_fits_the_place(program, tmp_path, words, wanted):
    (tmp_path / "my job.yaml").touch()
    (tmp_path / "my run").mkdir()
    assert offers(program, *words, cwd=tmp_path) == wanted
