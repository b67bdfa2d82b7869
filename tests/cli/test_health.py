"""gridrun health: each cause, through a stand-in for NVML, and the tests of the hardware."""

import shutil
import subprocess

import pytest
from job_helpers import jobs, refusal

EXIT_CODES = {"healthy": 0, "warning": 0, "failed": 1, "unknown": 3}
PASSIVE = ("health", "--level", "passive")


def causes(node):
    return {
        (holder.get("index"), cause["code"], cause["verdict"])
        for holder in (node, *node["gpus"])
        for cause in holder["causes"]
        if cause["message"] and cause["action"] and cause["code"] != "not_checked"
    }


@pytest.mark.parametrize(
    ("answers", "code", "verdict"),
    [
        ({"handle_1": "!15"}, "lost", "failed"),
        ({"corrected_1": "!16"}, "lost", "failed"),
        ({"field230_1": 1}, "recovery_needed", "failed"),
        ({"ecc_1": 2}, "ecc", "failed"),
        ({"remap_failed_1": 1}, "remap_failed", "failed"),
        ({"remap_pending_1": 1}, "repair_pending", "failed"),
        ({"rows_1": 512}, "worn_memory", "failed"),
        ({"rows": "!3", "pages_1": 63}, "worn_memory", "failed"),
        ({"rows": "!3", "pages_1": 1, "retiring_1": 1}, "repair_pending", "failed"),
        ({"inforom_1": "!14"}, "inforom", "failed"),
        ({"fabric_1": 1}, "fabric", "failed"),
        ({"clocks_1": "0x68"}, "overheated", "failed"),
        ({"clocks_1": "0x88"}, "power_brake", "failed"),
        ({"clocks_1": "0x20"}, "hot", "warning"),
        ({"clocks_1": "0x8"}, "slowdown", "warning"),
        ({"ecc_ever_1": 1}, "earlier_ecc", "warning"),
        ({"nvlink_1": 0}, "nvlink_down", "warning"),
        ({"width_1": 4}, "narrow_link", "warning"),
    ],
)
def test_a_passive_check_names_the_gpu_and_the_cause(
    gridrun, stand_in_nvml, answers, code, verdict
):
    environment = stand_in_nvml(**answers)
    (node,) = gridrun.json(*PASSIVE, env=environment, code=EXIT_CODES[verdict])["health"]
    assert causes(node) == {(1, code, verdict)}
    assert [node["verdict"], *(gpu["verdict"] for gpu in node["gpus"])] == [
        verdict,
        "healthy",
        verdict,
    ]


def test_a_gpu_at_its_power_cap_with_repaired_rows_is_healthy(gridrun, stand_in_nvml):
    done = gridrun(*PASSIVE, env=stand_in_nvml(rows=3, ecc_ever=3, field230="!3"))
    assert done.stdout.count(": healthy\n") == 3
    assert "not checked: recovery action, fabric" in done.stdout
    assert not list(gridrun.folder.iterdir())


@pytest.mark.parametrize(
    ("answers", "options", "code", "verdict"),
    [
        ({}, ["--gpus", 3], "missing_gpu", "failed"),
        ({"init": "!18"}, [], "driver", "failed"),
        ({"ecc": "hang"}, [], "driver", "failed"),
        ({"init": "!4"}, [], "not_checked", "unknown"),
        ({"count": 0}, [], "not_checked", "unknown"),
    ],
)
def test_what_is_wrong_with_the_node(gridrun, stand_in_nvml, answers, options, code, verdict):
    environment = stand_in_nvml(**answers)
    if "hang" in answers.values():
        environment["GRIDRUN_STEP_TIMEOUT"] = "1"
    (node,) = gridrun.json(*PASSIVE, *options, env=environment, code=EXIT_CODES[verdict])["health"]
    assert (node["verdict"], node["causes"][0]["code"]) == (verdict, code)


@pytest.mark.parametrize(
    ("answers", "wanted"),
    [
        ({"ecc_1": "0 1"}, {(1, "ecc", "failed")}),
        ({"ecc_1": "0 !15"}, {(1, "lost", "failed")}),
        ({"xid": "!10 79 !10"}, {(1, "xid", "failed")}),
        ({"xid": "!10 13 31 43 45 109 !10"}, set()),
        ({"field270_1": "5 9"}, {(1, "overheated", "failed")}),
        ({"field269_1": "5 9"}, {(1, "hot", "warning")}),
        ({"field269": 5, "corrected": 4, "replays": 900}, set()),
        ({"corrected_1": "4 5"}, {(1, "corrected_ecc", "warning")}),
        ({"replays_1": "0 99"}, {(1, "pcie_replays", "warning")}),
        ({"nvlink_errors_1": "0 1"}, {(1, "nvlink", "failed")}),
    ],
)
def test_what_befalls_a_gpu_during_a_run(gridrun, stand_in_nvml, has_gpu, answers, wanted):
    if has_gpu:
        pytest.skip("the stand-in's GPUs are not this machine's")
    job = gridrun.write("job.yaml", jobs("op: add, shape: 4"))
    environment = stand_in_nvml(**answers)
    run = gridrun.json("run", job, "--device", "all", "--out", "r", env=environment, code=3)
    assert causes(run["health"][0]) == wanted
    assert gridrun.json("status", "r", code=3)["health"] == run["health"]


@pytest.mark.parametrize(
    "words",
    [
        ["--hook", "prolog", "--gups", "8"],
        ["--hook=prolgo"],
        ["--hok", "prolog"],
        ["--hook", "prolog"],
    ],
)
def test_only_a_failed_node_makes_a_hook_exit_with_an_error(gridrun, stand_in_nvml, words):
    gridrun("health", *words, env=stand_in_nvml(init="!4"))
    gridrun("health", *words, env=stand_in_nvml(clocks="0x20"))
    gridrun("health", "--hook", "prolog", env=stand_in_nvml(ecc=1), code=1)


def test_prometheus_gets_each_verdict_and_cause(gridrun, stand_in_nvml):
    gridrun(*PASSIVE, "--prometheus", "gpu.prom", env=stand_in_nvml(ecc_1=1), code=1)
    text = (gridrun.folder / "gpu.prom").read_text()
    assert 'gridrun_node_health{level="passive"} 3\n' in text
    assert 'gridrun_gpu_health{level="passive",gpu="0",uuid="GPU-0"} 0\n' in text
    assert 'gpu="1",uuid="GPU-1",code="ecc"} 3\n' in text
    if shutil.which("promtool"):
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)


@pytest.mark.parametrize("level", ["quick", "full"])
def test_a_level_is_an_ordinary_job_file(gridrun, level):
    text = gridrun("health", "--level", level, "--gpus", 8, "--print-jobs").stdout
    assert "node: {gpus: 8}" in text
    cases = gridrun.json("check", gridrun.write("health.yaml", text))["cases"]
    assert {case["op"] for case in cases} == {"memory_test", "copy", "matmul"}


def test_memory_and_copies_are_tested_on_either_device(gridrun, device):
    results = gridrun.run(
        jobs(
            "op: memory_test, params: {fraction: 0.0005}",
            "op: copy, shape: 1001, sweep: {params.path: [to_device, to_host, within]}",
        ),
        "--out",
        "r",
        device=device,
    )
    assert [(r["status"], r["verify"]["launches"]) for r in results.values()] == [("passed", 8)] * 4
    gridrun("report", "r", "--html", "r.html", "--csv", "r.csv", "--junit", "r.xml")
    gridrun("reproduce", "r")


def test_a_copy_without_a_peer_is_not_a_pass(gridrun):
    (result,) = gridrun.run(jobs("op: copy, shape: 8, params: {path: peer}")).values()
    assert result["status"] == "unverified"
    assert "no other GPU" in result["warnings"][0]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("op: memory_test, params: {fraction: 90}", "at most 0.99"),
        ("op: copy, params: {path: to_hots}", "did you mean 'to_host'"),
        ("op: copy, inputs: {a: {constant: 1}}", "copy has no 'inputs'"),
    ],
)
def test_a_mistake_in_a_hardware_test_is_named(gridrun, job, message):
    assert message in refusal(gridrun, jobs(job))


@pytest.mark.gpu
def test_this_machines_gpus_are_healthy(gridrun):
    document = gridrun.json("health", "--time", "1s")
    assert document["verdict"] in ("healthy", "warning")
    assert document["counts"]["passed"] >= 14
