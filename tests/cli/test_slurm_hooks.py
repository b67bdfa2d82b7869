"""gridrun health as the prolog and the periodic check of a real Slurm."""

import contextlib
import shlex

import pytest
from private_slurm import Slurm, eventually, is_installed

pytestmark = [
    pytest.mark.skipif(not is_installed(), reason="Slurm is not installed"),
    pytest.mark.unsanitized,
]


@pytest.fixture
def hooked(gridrun, stand_in_nvml):
    """A cluster whose n1 has an uncorrected ECC error, and whose n2 is hot."""

    def settings(**answers):
        return shlex.join(f"{name}={value}" for name, value in stand_in_nvml(**answers).items())

    @contextlib.contextmanager
    def start(key, options, more=""):
        script = gridrun.write(
            "hook",
            f"""
            #!/bin/sh
            [ -s {gridrun.folder}/configuration ] || exit 0  # until the cluster is up
            case $SLURMD_NODENAME in
              n1) export {settings(ecc_1=2)} ;;
              n2) export {settings(clocks="0x20")} ;;
              n3) export {settings(ecc_1=2)}; typo=--gups ;;
            esac
            export SLURM_CONF=$(cat {gridrun.folder}/configuration)
            {gridrun.program} health {options} $typo
            code=$?
            echo > {gridrun.folder}/$SLURMD_NODENAME.checked
            exit $code
            """,
        )
        script.chmod(0o755)
        with Slurm(f"{key}={script}\n{more}") as slurm:
            gridrun.write("configuration", str(slurm.configuration))
            yield slurm

    return start


def states(gridrun, slurm):
    eventually(lambda: len(list(gridrun.folder.glob("*.checked"))) == 3)
    eventually(lambda: slurm("sinfo", "-hnn1", "-pmain", "-o%T").startswith("drain"))
    listing = slurm("sinfo", "-hN", "-pmain", "-o%T")
    return [state.startswith("drain") for state in listing.split()]


def test_the_periodic_check_drains_a_bad_node_with_its_reason(gridrun, hooked):
    with hooked("HealthCheckProgram", "--hook periodic --drain", "HealthCheckInterval=2") as slurm:
        assert states(gridrun, slurm) == [True, False, False]
        reason = slurm("sinfo", "-hnn1", "-pmain", "-o%E")
    assert reason.startswith("gridrun: gpu 1 (GPU-1): 2 uncorrected ECC errors")


def test_the_prolog_keeps_a_job_off_a_bad_node(gridrun, hooked):
    with hooked("Prolog", "--hook prolog") as slurm:
        for node in ("n1", "n2", "n3"):
            slurm("sbatch", "-w", node, "-o/dev/null", "--wrap", "true")
        assert states(gridrun, slurm) == [True, False, False]
