"""Every job in the README, docs/ and jobs/ is one that `gridrun check` accepts."""

import re
import shutil
import sys
import textwrap

import pytest
import yaml
from support import ROOT

YAML_BLOCK = re.compile(r"^( *)```ya?ml\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
JOB_FILE_KEY = re.compile(r"^(jobs|defaults|slurm|device):", re.MULTILINE)
JOB = re.compile(r"\b(op|kernel):")


@pytest.fixture
def kernel_cache():
    """Outlasts the test run, as the examples take some twenty compiles."""
    return ROOT / "build/example-kernels"


@pytest.fixture(autouse=True)
def _python_with_numpy(gridrun, tmp_path_factory):
    """The first python3 in PATH need not be the one that has the tests' packages."""
    launcher = tmp_path_factory.mktemp("bin") / "python3"
    launcher.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    launcher.chmod(0o755)
    gridrun.environment["PATH"] = f"{launcher.parent}:{gridrun.environment['PATH']}"


def as_job_file(block):
    """Completes a fragment. Gives None for other YAML, such as a CI's settings."""
    if block.startswith("- ") and JOB.search(block):
        return "jobs:\n" + block
    if JOB_FILE_KEY.search(block):
        has_jobs = "jobs" in yaml.safe_load(block)
        return block if has_jobs else block + "jobs: [{op: add, shape: 1}]\n"
    return "jobs:\n-\n" + textwrap.indent(block, "  ") if JOB.search(block) else None


def example(value, text, name):
    compiles = re.search(r"\b(kernel|program):", text)
    return pytest.param(value, id=name, marks=[pytest.mark.nvcc] if compiles else [])


def jobs_in_pages():
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text()
        for block in YAML_BLOCK.finditer(text):
            if job := as_job_file(textwrap.dedent(block[2])):
                line = text.count("\n", 0, block.start()) + 1
                yield example(job, job, f"{page.name}:{line}")


def job_files():
    for path in sorted(ROOT.glob("jobs/**/*.yaml")):
        yield example(path, path.read_text(), path.name)


@pytest.mark.parametrize("job", list(jobs_in_pages()))
def test_jobs_in_the_manual(gridrun, job):
    # The pages name the example kernels as neighbours or from jobs/, and the data as ../data.
    for examples in ("jobs", "jobs/kernels", "jobs/programs"):
        shutil.copytree(ROOT / examples, gridrun.folder / "jobs", dirs_exist_ok=True)
    shutil.copytree(ROOT / "data", gridrun.folder / "data")
    assert gridrun.json("check", gridrun.write("jobs/example.yaml", job))["count"] > 0


@pytest.mark.unsanitized
@pytest.mark.parametrize("path", list(job_files()))
def test_job_files(gridrun, path):
    assert gridrun.json("check", path)["count"] > 0


def test_the_pages_jobs_are_found():
    assert any(job.id.startswith("job-files.md:") for job in jobs_in_pages())
