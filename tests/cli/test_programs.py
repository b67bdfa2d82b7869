"""Whole CUDA programs as cases: `program` jobs, and `gridrun run FILE.cu`."""

import pytest
import yaml
from support import ROOT

# A program that is not built with the sanitizers cannot load a runtime that is.
pytestmark = [pytest.mark.nvcc, pytest.mark.unsanitized]

MISUSES = """
    #include <cstdio>
    #include <string>
    #include <unistd.h>
    __global__ void nothing() {}
    __global__ void count(int* x) {
      int sum = 1;
      for (int i = 0; i < 300; ++i) sum = sum * sum + i;
      x[threadIdx.x] = sum;
    }
    __global__ void increment(int* x) { ++*x; }
    int main(int, char** arguments) {
      const std::string misuse = arguments[1];
      int *x, host[8] = {};
      cudaMalloc(&x, 16);
      if (misuse == "overrun") cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
      if (misuse == "launch") nothing<<<1, 2048>>>();
      if (misuse == "backwards") {
        cudaMemcpy(x, host, 16, cudaMemcpyDeviceToHost);
        increment<<<1, 1>>>(x);
        cudaMemcpy(host, x, 4, cudaMemcpyDeviceToHost);
      }
      for (int i = 0, *y; misuse == "managed" && i < 12; ++i) cudaMallocManaged(&y, 4);
      while (misuse == "many") count<<<1, 4>>>(x);
      if (misuse == "stuck") count<<<1, 4>>>(x), pause();
      if (misuse != "leak") cudaFree(x);
      if (misuse == "twice") cudaFree(x);
      if (misuse == "after") cudaMemset(x, 0, 4);
      std::printf("given %s\\n", arguments[1]);
    }
"""


def test_the_examples_get_their_verdicts_on_the_cpu(gridrun):
    path = ROOT / "jobs/programs/programs.yaml"
    results = gridrun.json("run", path, "--device", "cpu", code=1)["results"]
    verdicts = {result["case"]: result["reason"] or result["status"] for result in results}
    assert verdicts == yaml.safe_load(path.read_text())["x-verdicts-on-the-cpu"]
    assert all(result["emulated"] for result in results)
    assert "partial[t] += partial[t + gap];" in results[-1]["message"]


def test_a_cu_file_runs_with_no_job_file(gridrun, device):
    gridrun.write("main.cu", MISUSES)
    shown = gridrun("run", "main.cu", "--device", device, "--", "$HOME: {n} #1").stdout
    assert shown.startswith("given $HOME: {n} #1\n")
    assert "no values were compared" in shown


def test_a_program_has_its_name_and_its_data_beside_it(gridrun, device):
    gridrun.write(
        "src/reader.cu",
        """
        #include <cstdio>
        int main(int count, char** words) {
          std::printf("%s", words[0]);
          for (int i = 1; i < count; ++i) {
            std::FILE* file = std::fopen(words[i], "r+");
            std::printf(" %c", std::fgetc(file));
            std::rewind(file);
            std::fputc('?', file);
          }
        }
        """,
    )
    gridrun.write("src/tables/near.dat", "n")
    gridrun.write("far.dat", "f")
    job = """
        jobs:
          - program: {file: src/reader.cu, data: [src/tables/near.dat, far.dat]}
            args: [tables/near.dat, far.dat]
            expect: {stdout: '^[.]/reader n f$'}
    """
    gridrun.write("job.yaml", job)
    gridrun("run", "job.yaml", "--device", device, "--out", "run")
    (gridrun.folder / "far.dat").unlink()
    gridrun("reproduce", "run")
    left = {path.name for path in (gridrun.folder / "run/outputs").rglob("*") if path.is_file()}
    assert left == {"stdout.txt", "stderr.txt"}

    gridrun.write("near.dat", "x")
    twice = gridrun("check", "job.yaml", "--set", "program.data=[near.dat, ./near.dat]", code=2)
    assert "the program's folder already has a 'near.dat'" in twice.stderr


@pytest.mark.parametrize(
    ("misuse", "reason", "text"),
    [
        ("overrun", "out_of_bounds", "32 bytes at byte 0 of buffer #1, which has 16"),
        ("after", "out_of_bounds", "after it was freed"),
        ("twice", "fault", "freed twice"),
        ("launch", "launch", "2048 x 1 x 1 threads"),
        ("leak", None, "never freed: 16 bytes"),
        ("managed", None, "buffer #2 and 11 more are never freed"),
    ],
)
def test_misuse_of_the_runtime_is_found_though_the_program_ignores_it(
    gridrun, misuse, reason, text
):
    gridrun.write("main.cu", MISUSES)
    run = gridrun.json("run", "main.cu", "--device", "cpu", "--", misuse, code=1 if reason else 0)
    (result,) = run["results"]
    assert result["reason"] == reason
    assert text in result["findings"][0]["message"]


def test_a_failed_call_is_shown_beside_the_finding_that_it_caused(gridrun):
    gridrun.write("main.cu", MISUSES)
    shown = gridrun("run", "main.cu", "--device", "cpu", "--", "backwards", code=1).stdout
    assert "uninitialized: buffer #1[0] is read before it is written" in shown
    assert "cudaMemcpy failed with cudaErrorInvalidValue" in shown


@pytest.mark.parametrize(("misuse", "status"), [("many", "not_run"), ("stuck", "failed")])
def test_a_timeout_is_the_programs_fault_unless_kernels_took_the_time(gridrun, misuse, status):
    gridrun.write("main.cu", MISUSES)
    options = ["--device", "cpu", "--set", "timeout=1", "--", misuse]
    (result,) = gridrun.json("run", "main.cu", *options, code=None)["results"]
    assert result["status"] == status
    assert "timeout" in result["message"]


def test_a_graph_is_built_node_by_node(gridrun, device):
    source = ROOT / "tests/cli/programs/graph_nodes.cu"
    shown = gridrun("run", source, "--device", device).stdout
    assert shown.startswith("1001 1001\n1020 1020\n7 nodes\nkept peak,peak,,\n")
    assert "never freed" not in shown
    if device == "cpu":
        shown = gridrun("run", source, "--device", device, "--", "late", code=1).stdout
        assert "after it was freed" in shown


def test_conditional_nodes_run_as_their_kernels_decide(gridrun, device):
    source = ROOT / "tests/cli/programs/conditions.cu"
    shown = gridrun("run", source, "--device", device).stdout
    assert shown.startswith("1002 1002\n")
    assert "never freed" not in shown


def test_a_call_that_the_cpu_lacks_is_named(gridrun):
    gridrun.write("main.cu", "int main() { return cudaFreeArray(nullptr); }")
    (result,) = gridrun.json("run", "main.cu", "--device", "cpu", code=3)["results"]
    assert (result["status"], "cudaFreeArray" in result["message"]) == ("not_run", True)


@pytest.mark.parametrize(
    ("memory", "status", "code"), [("Host", "not_run", 3), ("", "failed", 1)], ids=["host", "own"]
)
def test_waiting_for_the_host_is_no_deadlock(gridrun, memory, status, code):
    gridrun.write(
        "main.cu",
        f"""
        __global__ void hold(volatile int* go) {{ while (*go == 0) {{}} }}
        int main() {{
          int *go, one = 1;
          cudaMalloc{memory}(&go, 4);
          cudaMemset(go, 0, 4);
          hold<<<1, 1>>>(go);
          cudaMemcpy(go, &one, 4, cudaMemcpyDefault);
        }}
        """,
    )
    (result,) = gridrun.json("run", "main.cu", "--device", "cpu", code=code)["results"]
    assert result["status"] == status
    assert ("the host may write" in result["message"]) == (status == "not_run")


def test_the_summary_says_which_instruction_stopped_a_program(gridrun):
    gridrun.write(
        "main.cu",
        """__global__ void k() { asm volatile("barrier.cluster.arrive;"); }
        int main() { k<<<1, 1>>>(); }""",
    )
    summary = gridrun("run", "main.cu", "--device", "cpu", code=3).stdout
    assert "main.cu:1: clusters are not supported" in summary


def test_the_runtime_answers_as_an_h100s_does(gridrun):
    source = ROOT / "tests/cli/programs/runtime_calls.cu"
    run = gridrun("run", source, "--device", "cpu", code=1)  # it ends with a trap
    assert run.stdout.startswith(source.with_suffix(".txt").read_text())
    assert "race" not in run.stdout
