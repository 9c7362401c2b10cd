"""The kernels' cache, on a package of one small kernel with a copy of the real `compiling`."""

import os
import shutil
import subprocess
import sys

import pytest

from dsp.separate.kernels import compiling

pytestmark = pytest.mark.slow

KERNEL = "from .compiling import kernel\nfrom .part import part\n@kernel\ndef whole(): return part()"


@pytest.fixture
def package(tmp_path):
    (package := tmp_path / "kernels").mkdir()
    shutil.copy(compiling.__file__, package)
    (package / "whole.py").write_text(KERNEL)
    return package


def run(package, *, part, before="", **variables):
    """What the kernel returns, and whether it had to be compiled."""
    (package / "part.py").write_text(f"from .compiling import inlined\n@inlined\ndef part(): return {part}")
    command = [sys.executable, "-B", "-c", f"{before}\nfrom kernels.whole import whole; print(whole())"]
    env = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    done = subprocess.run(command, cwd=package.parent, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout), "Compiling" in done.stderr


def test_a_change_in_inlined_code_reaches_the_kernel(package):
    assert [run(package, part=part) for part in (1, 1, 2)] == [(1, True), (1, False), (2, True)]


def test_a_cache_that_cannot_be_written_is_read_and_else_done_without(package):
    run(package, part=1)
    read_only = """
import tempfile
def refuse(*_, **__): raise PermissionError
tempfile.TemporaryFile = refuse  # How numba asks whether it may write. File modes would not stop root.
"""
    assert [run(package, part=part, before=read_only) for part in (1, 2, 2)] == [(1, False), (2, True), (2, True)]
