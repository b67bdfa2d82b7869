"""The commands that the README and the tutorial show print what those pages say."""

import re
import shutil
import subprocess

import pytest
from support import ROOT

CONSOLE_BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def is_shown_as(output, shown):
    """A line of ... stands for any lines, and the CPU may have any name."""
    output, shown = (re.sub(r"on the CPU, .*", "on the CPU", text) for text in (output, shown))
    parts = re.split(r"^\.\.\.\n", shown, flags=re.MULTILINE)
    return re.fullmatch(r"(?:.*\n)*?".join(map(re.escape, parts)), output) is not None


@pytest.mark.nvcc
@pytest.mark.unsanitized
@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_commands_print_what_is_shown(gridrun, page):
    shutil.copytree(ROOT / "jobs", gridrun.folder / "jobs")
    (gridrun.folder / "build").mkdir()
    (gridrun.folder / "build/gridrun").symlink_to(gridrun.program)
    steps = STEP.findall("".join(CONSOLE_BLOCK.findall((ROOT / page).read_text())))
    assert steps

    # One shell, so that cd and export last. Each output is followed by its exit code.
    script = "".join(f"{command}\nprintf '\\0%s\\0' $?\n" for command, _ in steps)
    shell = subprocess.run(
        ["bash", "-c", script],
        cwd=gridrun.folder,
        env=gridrun.environment,
        capture_output=True,
        text=True,
        timeout=300,
        check=True,
    )
    printed = shell.stdout.split("\0")[:-1]
    for (command, shown), output, code in zip(steps, printed[::2], printed[1::2], strict=True):
        assert is_shown_as(output, shown), f"$ {command}\n{output}\n{shell.stderr}"
        assert code == ("1" if "FAILED" in output else "0"), f"$ {command}\n{shell.stderr}"
