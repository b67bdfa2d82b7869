"""Short ways to write jobs, and to look at what they made."""

import resource

import numpy as np

WRONG_DIGEST = "expect: {c: {digest: " + "f" * 32 + "}}"


def jobs(*entries):
    """A job file with one line for each job, whose keys are given as inside braces."""
    return "jobs:\n" + "".join(f"  - {{{entry}}}\n" for entry in entries)


def listed(gridrun, text, *arguments, **options):
    """The cases that `check` lists, by id."""
    document = gridrun.json("check", gridrun.write("job.yaml", text), *arguments, **options)
    return {case["case"]: case for case in document["cases"]}


def refusal(gridrun, text, *arguments, **options):
    """What `run` says of a bad job, having made nothing."""
    gridrun.write("job.yaml", text)
    done = gridrun("run", "job.yaml", "--device", "cpu", *arguments, code=2, **options)
    assert not done.stdout
    assert not (gridrun.folder / "runs").exists()
    return done.stderr


def generated(gridrun, text):
    """The inputs that `generate` writes, by case and name."""
    document = gridrun.json("generate", gridrun.write("job.yaml", text), "--out", "inputs")
    return {
        (file["case"], file["input"]): np.load(gridrun.folder / file["file"])
        for file in document["files"]
    }


def outcome(result):
    """The part of a result that is the same on every run of it."""
    kept = ("case", "status", "reason", "inputs", "outputs")
    return {key: result[key] for key in kept}


def digests(results):
    return {
        case: {name: array["digest"] for name, array in result["outputs"].items()}
        for case, result in results.items()
    }


def limited(kind, amount):
    """For subprocess's preexec_fn."""
    return lambda: resource.setrlimit(kind, (amount, amount))
