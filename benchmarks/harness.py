"""Timing, and the shape of a result."""

from __future__ import annotations

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REPROKIT = str(Path(sys.executable).with_name("reprokit"))


@dataclass(frozen=True)
class Result:
    """`baseline / kit` should reach `target`. The baseline is an alternative's figure, or a stated limit."""

    name: str
    kit: float
    baseline_name: str
    baseline: float
    target: float
    unit: str = "s"
    more_is_better: bool = False  # then it is `kit / baseline` that should

    @property
    def ratio(self) -> float:
        return self.kit / self.baseline if self.more_is_better else self.baseline / self.kit


def timed(work: Callable[[], object], *, repeats: int = 5) -> float:
    """The best of several wall-clock times."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def timed_process(*command: object, repeats: int = 5, statuses: tuple[int, ...] = (0, 1)) -> float:
    def run() -> None:
        done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
        if done.returncode not in statuses or "Traceback" in done.stderr:
            raise RuntimeError(f"{command} exited {done.returncode}: {done.stderr}")

    return timed(run, repeats=repeats)


def allocated(work: Callable[[], object]) -> float:
    """The most that Python and NumPy hold at once, in MiB."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def peak_memory(code: str) -> float:
    """The peak resident memory, in GiB, of a fresh interpreter that runs the code. Linux only."""
    # getrusage would report this process's own peak, which a child inherits.
    report = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    done = subprocess.run([sys.executable, "-c", code + report], capture_output=True, text=True, check=True)
    return int(done.stdout.split()[-1]) / 2**20
