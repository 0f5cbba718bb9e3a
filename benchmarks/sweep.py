"""A quick check under many seeds: the whole `reprokit sweep` process against pytest's."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import REPROKIT, Result, timed_process

SEEDS = 90_000
CHECK = """
import time
import numpy as np

def check(seed):
    end = time.perf_counter() + 30e-6
    value = np.random.default_rng(seed).random()
    assert 0 <= value < 1
    while time.perf_counter() < end:
        pass
    return value
"""
TEST = f"""
import pytest
from quick import check

@pytest.mark.parametrize("seed", range({SEEDS}))
def test_check(seed):
    check(seed)
"""


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "quick.py").write_text(CHECK)
        Path(folder, "test_quick.py").write_text(TEST)

        def sweep(seeds: int) -> list[str]:
            target = f"{folder}/quick.py:check"
            return [REPROKIT, "sweep", target, "--seeds", f"0:{seeds}", "--store", f"{folder}/store"]

        # Without other plugins or its cache, pytest is at its fastest.
        bare = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest", "-q"]
        pytest = [*bare, "-p", "no:cacheprovider", f"{folder}/test_quick.py"]
        baseline = timed_process(*pytest, repeats=1, statuses=(0,))
        for options, label in (([], ""), (["--jobs", "1"], ", held to one worker")):
            took = timed_process(*sweep(SEEDS), *options, repeats=3, statuses=(0,))
            name = f"Sweep {SEEDS:,} seeds of a 30 µs check{label}"
            yield Result(name, took, "`pytest.mark.parametrize`", baseline, 10)
        few, many = _peak_memory(sweep(SEEDS)), _peak_memory(sweep(10 * SEEDS))
        name = f"Peak memory of a sweep of {10 * SEEDS:,} seeds"
        yield Result(name, many, f"1.25 times that of {SEEDS:,}", 1.25 * few, 1, unit="MiB")


def _peak_memory(command: list[str]) -> float:
    """Of the command and its workers together."""
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
            time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{command} exited {process.returncode}")
    return peak / 2**20
