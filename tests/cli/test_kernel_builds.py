"""How users' files are compiled, linked and cached. All of it needs nvcc, and none a GPU."""

import os
import shutil
import subprocess

import pytest

pytestmark = [pytest.mark.nvcc, pytest.mark.unsanitized]

FLOAT = "typedef float T;\n"
DOUBLE = "typedef double T;\n"
ON_CPU = ("--device", "cpu")  # so that a check and a run share one build
WRONG_TYPE = "is double*, but 'y' holds f32"


def write_job(gridrun, code, keys="", name="k", rest="launch: {block: 1}"):
    gridrun.write("k.cu", code + "\n__global__ void k(T* y) { y[0] = 1; }\n")
    gridrun.write(
        "job.yaml",
        f"""
        jobs:
          - {{kernel: {{file: k.cu, name: {name}, {keys}}}, shape: 1, outputs: [y], args: [y],
             verify: off, {rest}}}
        """,
    )


def refusal(gridrun, *arguments):
    errors = gridrun("check", "job.yaml", *arguments, code=2).stderr
    assert "gridrun_" not in errors
    assert "the names in the job file" not in errors
    return errors


def frozen_files(gridrun):
    """Freezes the job, and checks that the copy has all that its build needs."""
    gridrun("run", "job.yaml", "--device", "cpu", "--out", "run", code=None)
    gridrun("check", "run/jobs.yaml", *ON_CPU)
    return {file.name for file in (gridrun.folder / "run/inputs").rglob("*") if file.is_file()}


def builds(gridrun):
    return list((gridrun.folder / "cache").rglob("*.so"))


@pytest.fixture(autouse=True)
def _own_cache(gridrun):
    gridrun.environment["XDG_CACHE_HOME"] = str(gridrun.folder / "cache")


@pytest.mark.parametrize(
    ("code", "keys", "files", "edit", "message"),
    [
        pytest.param(
            FLOAT + "int g(); int h() { return g(); }",
            "options: [g.cpp]",
            {"g.cpp": '#include "g.h"\nint g() { return 1; }', "g.h": ""},
            ("g.h", "#error edited"),
            "edited",
            id="a-source-among-the-options",
        ),
        pytest.param(
            "typedef MY T;",
            "options: [--options-file, opts]",
            {"opts": "-DMY=float"},
            ("opts", "-DMY=double"),
            WRONG_TYPE,
            id="an-options-file",
        ),
        pytest.param(
            '#include "sub/a.h"',
            "include: [inc]",
            {"sub/a.h": '#include "t.h"', "inc/t.h": FLOAT},
            ("sub/t.h", DOUBLE),
            WRONG_TYPE,
            id="a-new-header-beside-its-includer",
        ),
        pytest.param(
            f'#if __has_include("t.h")\n#include "t.h"\n#else\n{FLOAT}#endif',
            "",
            {},
            ("t.h", DOUBLE),
            WRONG_TYPE,
            id="has-include",
        ),
        pytest.param(
            "#include <cfloat>\n" + FLOAT,
            "flags: [-isystem, inc]",
            {"inc/other.h": ""},
            ("inc/cfloat", "#error nearer"),
            "nearer",
            id="a-system-header-is-shadowed",
        ),
    ],
)
def test_what_decides_a_build_is_followed_and_frozen(gridrun, code, keys, files, edit, message):
    for name, text in files.items():
        gridrun.write(name, text + "\n")
    write_job(gridrun, code, keys)
    names = {os.path.basename(name) for name in files} - {"other.h"}
    assert frozen_files(gridrun) == {"k.cu", *names}
    gridrun.write(edit[0], edit[1] + "\n")
    assert message in refusal(gridrun, *ON_CPU)


def test_dots_after_a_link_lead_where_the_compiler_goes(gridrun):
    gridrun.write("real/lib/a.h", '#include "../t.h"\n')
    gridrun.write("real/t.h", FLOAT)
    (gridrun.folder / "lib").symlink_to("real/lib")
    write_job(gridrun, '#include "lib/a.h"')
    assert frozen_files(gridrun) == {"k.cu", "a.h", "t.h"}
    gridrun.write("real/t.h", DOUBLE)
    assert WRONG_TYPE in refusal(gridrun, *ON_CPU)


def test_the_search_path_of_the_environment_counts(gridrun):
    gridrun.write("f/t.h", FLOAT)
    gridrun.write("d/t.h", DOUBLE)
    write_job(gridrun, "#include <t.h>")
    gridrun.environment["CPLUS_INCLUDE_PATH"] = str(gridrun.folder / "f")
    gridrun("check", "job.yaml")
    gridrun.environment["CPLUS_INCLUDE_PATH"] = str(gridrun.folder / "d")
    assert WRONG_TYPE in refusal(gridrun)


def test_native_is_the_gpu_that_runs_and_hopper_has_wgmma(gridrun, has_gpu):
    if has_gpu and gridrun.json("devices")["gpus"][0]["architecture"] != 90:
        pytest.skip("not a Hopper GPU")
    code = '__global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }\n' + FLOAT
    write_job(gridrun, code)
    gridrun("check", "job.yaml")
    for option in ("-arch=native", "-arch=sm_90a"):
        write_job(gridrun, code, f"options: [{option}]")
        gridrun("check", "job.yaml")
    assert len(builds(gridrun)) == 1


def test_wgmma_stops_only_its_own_kernel_on_the_cpu(gridrun):
    code = '__global__ void fence(float*) { asm volatile("wgmma.fence.sync.aligned;"); }\n' + FLOAT
    write_job(gridrun, code, rest="launch: {block: 1}, sweep: {kernel.name: [k, fence]}")
    plain, fence = gridrun.json("run", "job.yaml", *ON_CPU, code=3)["results"]
    assert (plain["status"], fence["status"]) == ("unverified", "not_run")
    assert "wgmma.fence" in fence["message"]


def test_warnings_do_not_hide_what_ptxas_refused(gridrun):
    write_job(gridrun, '__global__ void odd() { int unused; asm volatile("nonsense;"); }\n' + FLOAT)
    errors = refusal(gridrun)
    assert "nonsense" in errors
    assert "never referenced" not in errors


def test_a_missing_header_is_not_blamed_on_another(gridrun):
    gridrun.write("here.h", FLOAT)
    write_job(gridrun, '#include "here.h"\n#include "gone.h"')
    gridrun("run", "job.yaml", "--device", "cpu", "--out", "run", code=None)
    errors = gridrun("check", "run/jobs.yaml", code=2).stderr
    assert "gone.h: No such file" in errors
    assert "kernel.include" in errors


def test_a_full_quota_is_the_machines_failure(gridrun):
    script = gridrun.write("bin/nvcc", "#!/bin/sh\necho 'fatal: Disk quota exceeded' >&2; exit 1\n")
    script.chmod(0o755)
    gridrun.environment["PATH"] = f"{script.parent}:{os.environ['PATH']}"
    write_job(gridrun, FLOAT)
    assert "Disk quota exceeded" in gridrun("check", "job.yaml", code=3).stderr


def test_only_what_is_called_must_link(gridrun):
    code = """
        #include <cuda.h>
        typedef float T;
        int helper(int);
        int never_defined();
        void uses_driver(float*) { cuInit(0); }
        void uses_helper(float*) { helper(1); }
        int main() { return never_defined(); }
    """
    write_job(gridrun, code, name="uses_driver", rest="")
    gridrun("check", "job.yaml")
    write_job(gridrun, code, name="uses_helper", rest="")
    errors = refusal(gridrun)
    assert "nothing defines 'helper(int)'" in errors
    assert "'kernel.sources', or its library to 'kernel.libs'" in errors
    assert "never_defined" not in errors

    gridrun.write("lib/helper.cpp", "int helper(int x) { return x; }\n")
    for command in ("g++ -c -fPIC helper.cpp", "ar rc libhelper.a helper.o"):
        subprocess.run(command.split(), cwd=gridrun.folder / "lib", check=True)
    write_job(gridrun, code, "libs: [helper], flags: [-Llib]", name="uses_helper", rest="")
    assert frozen_files(gridrun) == {"k.cu", "libhelper.a"}
    shutil.rmtree(gridrun.folder / "lib")
    assert "cannot find -lhelper" in refusal(gridrun, *ON_CPU)


def test_sources_may_share_device_code(gridrun, device):
    gridrun.write("a.cu", "__device__ int f();\n__global__ void k(int* y) { *y = f(); }\n")
    gridrun.write("b.cu", "__device__ int f() { return VALUE; }\n")
    job = """
        jobs:
          - kernel: {file: a.cu, name: k, sources: [b.cu], defines: {VALUE: 5}, flags: [-rdc=true]}
            dtype: i32
            shape: 1
            args: [y]
            launch: {block: 1}
            expect: {y: {formula: 5}}
    """
    if device == "gpu":
        gridrun.run(job, device=device)
    else:
        assert "built with -rdc" in gridrun.run(job, code=3)["k"]["message"]


NAMES = """
    typedef float T;
    namespace lib {
    struct Unused { void method() {} };
    template <class U, int N> __global__ void __launch_bounds__(64) tiled(U* y) {}
    using Wide = double;
    __global__ void fill(Wide* y) {}
    __global__ void fill(float* y) {}
    __global__ void fill(float* y, int value = 3) {}
    __global__ void fill(float* y, short value) {}
    template <int N> __global__ void fill(char* y) {}
    long fill(int* y, cudaStream_t stream) { return tiled<int, 1><<<1, 1, 0, stream>>>(y), 1; }
    }
    __global__ void second(float* y) {}
    void forward(float* y) { second<<<1, 1>>>(y); }
"""


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (
            "secnod",
            "no function 'secnod'; did you mean 'second'? "
            "its kernels: lib::tiled, lib::fill, second, k its launchers: lib::fill, forward",
        ),
        ("lib::tiled", "as a template: give <class U, int N> under 'kernel.template'"),
        ("forward", "forward is a host function, so the job takes no 'launch'"),
    ],
)
def test_a_wrong_name_is_explained(gridrun, name, message):
    write_job(gridrun, NAMES, name=f"'{name}'")
    assert message in " ".join(refusal(gridrun).split())


def test_args_settle_an_overloaded_name(gridrun):
    write_job(gridrun, NAMES, name="'lib::fill'")
    gridrun("check", "job.yaml")
    gridrun("check", "job.yaml", "--set", "dtype=f64")
    gridrun("check", "job.yaml", "--set", "args=[y, {i16: 2}]")
    launcher = ["--set", "dtype=i32", "--set", "args=[y, stream]", "--set", "launch=auto"]
    gridrun("check", "job.yaml", *launcher)
    errors = refusal(gridrun, "--set", "args=[y, 2]")
    assert "args fit both lib::fill(float*, int) and lib::fill(float*, short)" in errors
    assert "args fit no overload of lib::fill" in refusal(gridrun, "--set", "dtype=u8")
    assert len(builds(gridrun)) == 1


def test_a_sweep_of_names_compiles_once(gridrun):
    write_job(gridrun, NAMES, rest="launch: {block: 1}, sweep: {kernel.name: [k, second]}")
    assert gridrun.json("check", "job.yaml")["count"] == 2
    write_job(gridrun, NAMES, name="second")
    gridrun("check", "job.yaml")
    assert len(builds(gridrun)) == 1


def test_every_dtype_has_its_pointer(gridrun):
    types = {
        "i8": "int8_t",
        "i16": "short",
        "u16": "uint16_t",
        "u64": "size_t",
        "bool": "bool",
        "f8e4m3": "__nv_fp8_e4m3",
        "f8e5m2": "__nv_fp8_e5m2",
    }
    code = "".join(f"__global__ void fill({type}* y) {{}}\n" for type in types.values())
    sweep = f"launch: {{block: 1}}, sweep: {{dtype: [{', '.join(types)}]}}"
    write_job(
        gridrun, f"#include <cstdint>\n#include <cuda_fp8.h>\n{code}{FLOAT}", "", "fill", sweep
    )
    assert gridrun.json("check", "job.yaml")["count"] == len(types)
