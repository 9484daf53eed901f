"""An upgrade must not go on running the compiled code of the version before it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Σ w exp(−(t − x)² / 2) over two points at t itself is 2. The sum is taken by `accumulate`, in another file.
PROGRAM = """
import numpy as np
from shapedens.densities.gaussian_sums import log_kernel_sums
out = np.empty(1)
log_kernel_sums(np.zeros(2), np.ones(2), np.zeros(1), 8.0, out)
print(np.exp(out[0]), sum(log_kernel_sums.stats.cache_hits.values()))
"""


def test_a_changed_callee_is_compiled_again(tmp_path):
    pytest.importorskip("hatchling")
    source, prefix = tmp_path / "source", tmp_path / "prefix"
    for folder in ("shapedens", "datasets", "report_templates"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    environment = os.environ | {"PYTHONPATH": sysconfig.get_path("purelib", "venv", {"base": str(prefix)})}
    environment.pop("NUMBA_CACHE_DIR", None)

    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=environment, check=True, stdout=subprocess.PIPE).stdout

    def install():  # like an upgrade, this replaces the package's files and leaves numba's cache beside them
        offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--ignore-installed")
        python("-m", "pip", "install", *offline, "--prefix", prefix, source)

    def sum_and_cache_hits():
        return [float(word) for word in python("-c", PROGRAM).split()]

    install()
    assert sum_and_cache_hits() == pytest.approx([2, 0])
    assert sum_and_cache_hits() == pytest.approx([2, 1])
    callee = source / "shapedens" / "base" / "jit.py"
    doubled = callee.read_text("utf-8").replace("return total + term", "return total + 2 * term")
    callee.write_text(doubled, "utf-8")
    install()
    assert sum_and_cache_hits() == pytest.approx([4, 0])
