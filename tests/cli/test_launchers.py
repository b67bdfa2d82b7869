"""Launchers, scratch buffers, fresh state, PTX and cubin files, and drafted jobs."""

import subprocess

import pytest

pytestmark = [pytest.mark.nvcc, pytest.mark.unsanitized]

SOURCE = """
    #include <stdexcept>
    __device__ int launches;
    int offset = 0;
    __global__ void fill(int* y, int value) { y[threadIdx.x] = value; }
    __global__ void copy(int* y, const int* from) { y[threadIdx.x] = from[threadIdx.x]; }
    __global__ void add_one(int* y) { y[threadIdx.x] += 1; }
    __global__ void count(int* y) { y[0] = ++launches; }
    __global__ void blocks(int* y) { if (blockIdx.x + threadIdx.x == 0) y[0] = gridDim.x; }
    __global__ void slow_fill(int* y) {
      for (int i = 0; i < 100; ++i) __nanosleep(100000);
      y[threadIdx.x] = 7;
    }
    inline int next() { static int calls = 0; return ++calls; }
    void count_cpu(int* y) { y[0] = next(); }
    void set_up() { offset += 7; }

    void after_setup(int* y, int* t) { fill<<<1, 4>>>(t, offset); copy<<<1, 4>>>(y, t); }
    void accumulates(int* y, int* t) { add_one<<<1, 4>>>(t); copy<<<1, 4>>>(y, t); }
    void overruns(int* y, int* t) { fill<<<1, 5>>>(t, 7); copy<<<1, 4>>>(y, t); }
    void misconfigured(int* y, int*) { fill<<<1, 4096>>>(y, 7); }
    cudaError_t refuses(int*, int*) { return cudaErrorInvalidValue; }
    void throws(int*, int*) { throw std::runtime_error("no such plan"); }
    void on_own_stream(int* y, int*) {
      static cudaStream_t own = nullptr;
      if (!own) cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
      slow_fill<<<1, 4, 0, own>>>(y);
    }
"""
LAUNCHERS = """
    defaults:
      dtype: i32
      shape: 4
      scratch: [t]
      args: [y, t]
      expect: {y: {formula: 7}}
    jobs:
      - {name: setup, kernel: {file: k.cu, name: after_setup, setup: set_up}, timing: {samples: 3},
         work: {flops: 1e6, bytes: 2e6}}
      - {name: restored, kernel: {file: k.cu, name: accumulates}, scratch: {t: {constant: 6}},
         timing: {samples: 3}}
      - {name: poisoned, kernel: {file: k.cu, name: accumulates}, expect: {y: {formula: 1}}}
      - {name: overruns, kernel: {file: k.cu, name: overruns}}
      - {name: misconfigured, kernel: {file: k.cu, name: misconfigured}}
      - {name: refuses, kernel: {file: k.cu, name: refuses}}
      - {name: throws, kernel: {file: k.cu, name: throws}}
      - {name: stream, kernel: {file: k.cu, name: on_own_stream}, timing: {samples: 3}}
"""


@pytest.fixture(autouse=True)
def _source(gridrun):
    gridrun.write("k.cu", SOURCE)


def test_launchers_are_guarded_timed_and_blamed(gridrun, device):
    results = gridrun.run(LAUNCHERS, device=device, code=1)
    assert {case: result["reason"] for case, result in results.items()} == {
        "setup": None,
        "restored": None,
        "poisoned": "mismatch" if device == "gpu" else "uninitialized",
        "overruns": "out_of_bounds",
        "misconfigured": "launch",
        "refuses": "fault",
        "throws": "fault",
        "stream": None,
    }
    assert "'t'" in results["overruns"]["message"]
    assert "refuses returned cudaErrorInvalidValue" in results["refuses"]["message"]
    assert "throws threw: no such plan" in results["throws"]["message"]
    if device == "cpu":
        return
    assert results["stream"]["kernel_ms"]["median"] > 2
    rates = results["setup"]["rates"]
    assert rates["gb_per_s"] == pytest.approx(2000 * rates["tflop_per_s"], rel=0.05)


def test_check_holds_a_launcher_to_its_signature(gridrun):
    gridrun.write("job.yaml", LAUNCHERS)
    assert gridrun.json("check", "job.yaml")["count"] == 8
    for change, message in [
        ("args=[y, t, stream]", "takes 2 arguments, but args has 3"),
        ("args=[y, stream]", "nothing uses the buffer 't'"),
        ("scratch=[y]", "'y' is already an input or an output"),
        ("kernel.setup=throws", "throws(int*, int*) is the setup, which takes no arguments"),
        ("work.flops=-1", "a number from 0 up"),
    ]:
        assert message in gridrun("check", "job.yaml", "--set", change, code=2).stderr


def test_scratch_is_named_and_replaced_as_an_input_is(gridrun):
    job = """
        defaults: {dtype: i32, shape: 4, scratch: {Sum: {uniform: [0, 5]}}, args: [y, Sum],
                   kernel: {file: k.cu, name: accumulates}, expect: {y: {formula: 7}}}
        jobs:
          - {name: merged, scratch: {Sum: {constant: 6}}}
          - {name: swept, sweep: {scratch.Sum.constant: [6]}}
    """
    assert list(gridrun.run(job)) == ["merged", "swept[scratch.Sum.constant=6]"]


def test_each_case_starts_from_fresh_variables(gridrun, device):
    results = gridrun.run(
        """
        defaults: {dtype: i32, shape: 1, outputs: [y], args: [y], launch: {block: 1}}
        jobs:
          - {kernel: {file: k.cu, name: count}, expect: {y: {formula: 1}}, sweep: {seed: [1, 2, 3]}}
          - kernel: {file: k.cu, name: fill}
            args: [y, 1]
            reference: {function: count_cpu, args: [y]}
            sweep: {seed: [1, 2, 3]}
        """,
        device=device,
    )
    assert [result["status"] for result in results.values()] == ["passed"] * 6


def test_a_grid_may_use_the_block_and_the_gpus_size(gridrun, device):
    sm_count = gridrun.json("devices")["gpus"][0]["multiprocessors"] if device == "gpu" else 132
    blocks = 2 * sm_count
    results = gridrun.run(
        f"""
        jobs:
          - {{kernel: {{file: k.cu, name: blocks}}, dtype: i32, shape: 1, args: [y],
             launch: {{block: 2, grid: block * sm_count}}, expect: {{y: {{formula: {blocks}}}}}}}
        """,
        device=device,
    )
    assert results["blocks"]["launch"]["grid"][0] == blocks


def test_a_reference_may_take_wider_floats(gridrun, device):
    gridrun.write(
        "half.cu",
        """
        #include <cuda_fp16.h>
        __global__ void third(const __half* x, __half* y) { y[0] = __half2float(x[0]) / 3; }
        void third_cpu(const double* x, float* y) { y[0] = x[0] / 3; }
        """,
    )
    job = """
        jobs:
          - {kernel: {file: half.cu, name: third}, dtype: f16, inputs: {x: {values: [5]}},
             outputs: [y], args: [x, y], launch: {block: 1}, reference: {function: third_cpu},
             verify: {rtol: 0}}
    """
    assert gridrun.run(job, device=device)["third"]["status"] == "passed"


def write_device_code_job(gridrun, kind, architecture=90):
    command = ["nvcc", f"-{kind}", f"-arch=sm_{architecture}", "k.cu", "-o", f"k.{kind}"]
    subprocess.run(command, cwd=gridrun.folder, check=True)
    return gridrun.write(
        "job.yaml",
        f"""
        jobs:
          - {{kernel: {{file: k.{kind}, name: fill}}, dtype: i32, shape: 4, args: [y, {{i32: -3}}],
             launch: {{block: 4}}, expect: {{y: {{formula: -3}}}}}}
        """,
    )


@pytest.mark.parametrize("kind", ["ptx", "cubin"])
def test_device_code_is_held_to_its_parameters(gridrun, kind):
    job = write_device_code_job(gridrun, kind)
    gridrun("check", job)
    for change, message in [
        ("args=[y, 3]", "is .b32, so state its type, as in {i32: 3}"),
        ("args=[y, {f64: 3}]", "is .b32, not f64"),
        ("args=[y, y]", "too small for a pointer"),
        ("args=[y]", "fill(.b64, .b32) takes 2 arguments"),
        ("kernel.name=other", "_Z4fillPii"),
    ]:
        assert message in gridrun("check", job, "--set", change, code=2).stderr
    code = gridrun.folder / f"k.{kind}"
    code.write_bytes(code.read_bytes()[:700])
    gridrun("check", job, code=2)


def test_ptx_runs_on_the_cpu_and_a_cubin_does_not(gridrun):
    gridrun("run", write_device_code_job(gridrun, "ptx"), "--device", "cpu")
    gridrun("run", write_device_code_job(gridrun, "cubin"), "--device", "cpu", code=3)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["ptx", "cubin"])
def test_device_code_runs(gridrun, kind):
    job = write_device_code_job(gridrun, kind, gridrun.json("devices")["gpus"][0]["architecture"])
    assert gridrun.json("run", job)["results"][0]["status"] == "passed"


def test_init_drafts_a_job_that_check_accepts(gridrun):
    gridrun.write(
        "my file.cu",
        """
        typedef float real;
        __global__ void saxpy(int n, real a, const real* __restrict__ x, real* y, int* i) {
          const int at = blockIdx.x * blockDim.x + threadIdx.x;
          if (at < n) y[at] += a * x[at] * i[at];
        }
        void saxpy_cpu(int n, real a, const real* x, real* y, int* i) {}
        template <class T, int N> void run(T* out, float4* in, cudaStream_t) { out[0] = in[0].x; }
        """,
    )
    draft = gridrun("init", "my file.cu").stdout
    assert "params: {n: 10007, a: 1.5}" in draft
    assert "y: {normal: [0, 1]}, arg5: {dtype: i32, uniform: [-9, 10]}}" in draft
    assert "outputs: {y: {}}" in draft
    assert "saxpy_cpu" in draft
    assert "relative_to: change" in draft
    gridrun("check", gridrun.write("job.yaml", draft))
    draft = gridrun("init", "my file.cu", "--kernel", "run").stdout
    assert "args: [out, in, stream]" in draft
    gridrun("check", gridrun.write("job.yaml", draft))
    assert "its kernels: fill, copy, add_one" in gridrun("init", "k.cu", code=2).stderr


def test_generate_needs_no_expected_file(gridrun):
    job = """
        jobs:
          - {kernel: {file: k.cu, name: copy}, dtype: i32, shape: 4, inputs: [x], args: [y, x],
             launch: {block: 4}, expect: {y: {file: later.npy}}}
    """
    files = gridrun.json("generate", gridrun.write("job.yaml", job), "--out", "made")["files"]
    assert [file["input"] for file in files] == ["x"]
    assert "later.npy" in gridrun("check", "job.yaml", code=2).stderr
