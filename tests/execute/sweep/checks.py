"""Checks for tests to sweep, and the real command to sweep them."""

import json
import subprocess
import textwrap
import time
from pathlib import Path

from kit.runs.checks import each_result
from kit.runs.record import CHECKS_FILE
from kit.runs.run import Run
from tests.execute.commands import REPROKIT

PATIENCE = 120  # seconds


def write(source, file="check.py"):
    Path(file).write_text(textwrap.dedent(source))
    return f"{file}:check"


def reprokit_sweep(*options):
    done = subprocess.run(
        [*REPROKIT, "sweep", *options, "--json"], capture_output=True, text=True, timeout=300
    )
    return done, json.loads(done.stdout) if done.stdout else None


def rows(path):
    return sorted(each_result(Run.open(path).read(CHECKS_FILE)))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
