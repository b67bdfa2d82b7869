"""Installs and unpacks gridrun away from the checkout, and uses it there."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from stand_in_libraries import build_old_driver
from support import ROOT, Gridrun

pytestmark = pytest.mark.unsanitized

BARE_ENVIRONMENT = {"PATH": "/usr/bin:/bin"}
FROM_THE_SYSTEM = {"libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libgcc_s"}


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def build(program):
    if not (program.parent / "cmake_install.cmake").exists():
        pytest.skip("the program is not in its build folder")
    return program.parent


@pytest.fixture(scope="module")
def packages(build, tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("no dpkg-dev")
    out = tmp_path_factory.mktemp("packages")
    printed = output_of(ROOT / "scripts/package", "--from", build, "--out", out)
    return {Path(line).suffix: Path(line) for line in printed.splitlines()}


@pytest.fixture(scope="module")
def installed(build, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", build, "--prefix", prefix)
    return prefix


def unpacked(archive, folder):
    output_of("tar", "-xf", archive, "-C", folder)
    (top,) = folder.iterdir()
    return top.rename(folder / "moved, with spaces")


@pytest.fixture(scope="module")
def tarball(packages, tmp_path_factory):
    return unpacked(packages[".gz"], tmp_path_factory.mktemp("tarball"))


@pytest.fixture(scope="module")
def portable(pytestconfig, tmp_path_factory):
    """It takes a second whole build, so it is tested only when given."""
    archive = pytestconfig.getoption("portable")
    if not archive:
        pytest.skip("no --portable=TARBALL")
    return unpacked(archive, tmp_path_factory.mktemp("portable"))


@pytest.fixture(scope="module")
def deb(packages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    output_of("dpkg-deb", "--extract", packages[".deb"], folder)
    return folder / "usr"


@pytest.fixture(scope="module")
def from_git(build, tmp_path_factory):
    """The last commit, built as the manual says. Unless ccache is installed, this takes minutes."""
    if not (ROOT / ".git").exists():
        pytest.skip("the sources are not a git checkout")
    folder = tmp_path_factory.mktemp("git")
    clone, prefix = folder / "my clone", folder / "prefix"
    output_of("git", "clone", "--quiet", ROOT.as_uri(), clone)
    # Configured like this build, it finds the same libraries, and ccache knows its objects.
    cache = (build / "CMakeCache.txt").read_text()
    settings = re.findall(r"(?m)^(?:GRIDRUN_WERROR|CMAKE_PREFIX_PATH|\w+_LAUNCHER):.*", cache)
    options = ["-D" + line.replace(f"BASEDIR={ROOT}", f"BASEDIR={clone}") for line in settings]
    output_of("cmake", "-S", clone, "-B", clone / "build", "-G", "Ninja", *options)
    output_of("cmake", "--build", clone / "build")
    output_of("cmake", "--install", clone / "build", "--prefix", prefix)
    shutil.rmtree(clone)
    return prefix


@pytest.fixture(params=["installed", "tarball", "deb"])
def prefix(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("origin", ["installed", "tarball", "deb", "from_git", "portable"])
def test_runs_the_classic_jobs_and_those_with_data(request, origin, device, tmp_path):
    prefix = request.getfixturevalue(origin)
    gridrun = Gridrun(prefix / "bin/gridrun", tmp_path, BARE_ENVIRONMENT)
    for name in ["classics.yaml", "files.yaml"]:
        run = gridrun.json("run", prefix / "share/gridrun/jobs" / name, "--device", device)
        assert {result["status"] for result in run["results"]} == {"passed"}


@pytest.mark.nvcc
@pytest.mark.parametrize("origin", ["tarball", "deb", "from_git", "portable"])
def test_runs_an_own_kernel_and_a_program_without_a_gpu(request, origin, kernel_cache, tmp_path):
    prefix = request.getfixturevalue(origin)
    path = f"{BARE_ENVIRONMENT['PATH']}:{Path(shutil.which('nvcc')).parent}"
    environment = {"PATH": path, "XDG_CACHE_HOME": str(kernel_cache)}
    gridrun = Gridrun(prefix / "bin/gridrun", tmp_path, environment)
    examples = prefix / "share/gridrun/jobs"
    for job in [["quickstart.yaml", "--only", "saxpy"], ["programs/vector_add.cu"]]:
        run = gridrun.json("run", examples / job[0], *job[1:], "--device", "cpu")
        assert {result["status"] for result in run["results"]} == {"passed"}


def test_nightly_finds_the_program_beside_it(prefix, tmp_path):
    nightly = Gridrun(prefix / "bin/gridrun-nightly", tmp_path, BARE_ENVIRONMENT)
    nightly(prefix / "share/gridrun/jobs/files.yaml", "--dir", "nights", "--device", "cpu")
    assert "knapsack" in (tmp_path / "nights/report.html").read_text()


def test_holds_examples_schema_completion_and_manual(prefix):
    examples = [*ROOT.glob("jobs/**/*.*"), *ROOT.glob("data/*")]
    sources = {
        **{f"gridrun/{path.relative_to(ROOT)}": path for path in examples},
        "gridrun/job.schema.json": ROOT / "scripts/packaging/job.schema.json",
        "bash-completion/completions/gridrun": ROOT / "scripts/packaging/completion.bash",
        "bash-completion/completions/gridrun-nightly": ROOT / "scripts/packaging/completion.bash",
        "doc/gridrun/docs/install.md": ROOT / "docs/install.md",
    }
    for name, source in sources.items():
        assert (prefix / "share" / name).read_bytes() == source.read_bytes(), name


def test_the_manuals_links_lead_somewhere(prefix):
    links = [
        (page, *target.partition("#")[::2])
        for page in (prefix / "share/doc/gridrun").glob("**/*.md")
        for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())
    ]
    assert len(links) > 20
    for page, file, anchor in links:
        linked = page.parent / file if file else page
        assert linked.exists(), f"{page.name} links to {file}"
        if anchor:
            shown = re.sub(r"\]\([^)]*\)", "", linked.read_text().lower())  # without links' targets
            headings = re.findall(r"^#+ (.*)", shown, re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_tarball_carries_its_libraries_and_their_notices(tarball):
    listing = output_of("ldd", tarball / "bin/gridrun", env=BARE_ENVIRONMENT)
    assert "not found" not in listing
    found = dict(re.findall(r"(lib\S+)\.so\S* => (.+) \(", listing))
    carried = {name for name, path in found.items() if Path(path).is_relative_to(tarball)}
    assert carried == set(found) - FROM_THE_SYSTEM
    assert "libyaml-cpp" in carried
    for name in carried:
        assert list(tarball.glob(f"share/doc/gridrun/third-party/{name}*.txt")), name


def test_portable_tarball_needs_glibc_2_28_and_asks_for_driver_525(portable, tmp_path):
    output_of(ROOT / "scripts/packaging/check-symbols", portable, "2.28")
    environment = {"LD_LIBRARY_PATH": str(build_old_driver(tmp_path))}
    gridrun = Gridrun(portable / "bin/gridrun", tmp_path, environment)
    assert "Install driver 525 or later" in gridrun("devices", code=3).stderr


def test_packages_are_named_and_described(gridrun, packages):
    version = gridrun("--version").stdout.split()[1]
    assert packages[".gz"].name == f"gridrun-{version}-linux-{platform.machine()}.tar.gz"
    control = output_of("dpkg-deb", "--field", packages[".deb"])
    assert f"Version: {version}\n" in control
    assert re.search(r"^Depends: .*libyaml-cpp", control, re.MULTILINE)
    contents = output_of("dpkg-deb", "--contents", packages[".deb"])
    assert {line.split()[1] for line in contents.splitlines()} == {"root/root"}


def test_refuses_a_folder_without_a_build(tmp_path):
    package = Gridrun(ROOT / "scripts/package", tmp_path, BARE_ENVIRONMENT)
    assert "no finished build" in package("--from", tmp_path, code=2).stderr
    assert "usage" in package("--out", code=2).stderr
    assert "usage" in package("--portable", "--from", tmp_path, code=2).stderr
