"""`kit.sweep`."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

from kit.checks.seeds.ranges import Seeds
from kit.errors import KitError
from kit.execute.sweep.request import Request
from kit.execute.sweep.result import SweepResult
from kit.execute.sweep.sweeping import run_sweep
from kit.text import printable


def sweep(
    check: str | Callable[[int], object] | None = None, *, seeds: Seeds = Request.seeds, **options: Any
) -> SweepResult:
    """Run a check under many seeds, in processes of its own, and store the result as a run.

    `check` is "FILE.py:FUNCTION", or a function imported from a file, which runs as that file now has it.
    The options are those of `reprokit sweep`: command, seed_env, timeout, failure_rate, replays, folder,
    packages, name, experiment, tags, store, stored, resume, jobs and scheduler.
    """
    target = check if check is None or isinstance(check, str) else _located(check)
    return run_sweep(Request(target=target, seeds=seeds, **options), say=_say)


def _located(function: Callable[[int], object]) -> str:
    module, name = inspect.getmodule(function), getattr(function, "__qualname__", "")
    file = getattr(module, "__file__", None)
    found: object = reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)
    if not file or found != function:
        raise KitError(
            "a swept function runs in other processes, so it must be defined at the top level of a file. "
            'In a notebook, start its cell with `%%writefile check.py`, and sweep "check.py:FUNCTION"'
        )
    return f"{Path(file).absolute()}:{name}"


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)
