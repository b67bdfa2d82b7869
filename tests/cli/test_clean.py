"""gridrun clean: prunes the kernel cache, and nothing else."""

import os
import time

import pytest


@pytest.fixture
def kernel_cache(tmp_path):
    return tmp_path / "cache"


def test_only_builds_that_have_lain_unused_are_removed(gridrun, kernel_cache):
    assert gridrun.json("clean")["removed"] == 0
    long_ago = time.time() - 40 * 86400
    ages = {"a" * 32: (long_ago, long_ago), "b" * 32: (time.time(), long_ago), "mine": (0, 0)}
    for name, times in ages.items():
        os.utime(gridrun.write(f"cache/gridrun/{name}/build.so", "1234"), times)

    def left():
        return sorted(path.name for path in (kernel_cache / "gridrun").iterdir())

    assert gridrun.json("clean")["removed_bytes"] == 4
    assert left() == ["b" * 32, "mine"]
    assert "removed 1 build " in gridrun("clean", "--days", 0).stdout
    assert left() == ["mine"]
