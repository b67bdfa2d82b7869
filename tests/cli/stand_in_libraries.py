"""Small shared libraries that play those of another machine."""

import subprocess


def build_library(folder, name, source, *flags, version=None):
    """With `version`, all its symbols have that version."""
    folder.mkdir(parents=True, exist_ok=True)
    if version:
        (folder / "versions").write_text(f"{version} {{ global: *; }};")
        flags = [*flags, "-Wl,--version-script=versions"]
    command = ["cc", "-shared", "-fPIC", f"-o{name}", f"-Wl,-soname,{name}", "-xc", "-", "-xnone"]
    subprocess.run([*command, *flags], input=source, text=True, cwd=folder, check=True)
    return folder / name


def build_old_driver(folder):
    """Returns the folder, for LD_LIBRARY_PATH. The driver is of CUDA 11.4."""
    source = "int cuDriverGetVersion(int* version) { *version = 11040; return 0; }"
    return build_library(folder, "libcuda.so.1", source).parent
