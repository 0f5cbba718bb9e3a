"""Judging a function by what it raises, returns and notes."""

from __future__ import annotations

import math
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from typing import Any

from kit.checks import notes
from kit.checks.seeds.returned import Returned, float_digest
from kit.checks.seeds.trial import LONGEST_STACK, Trial, cleaned
from kit.runs.outcomes import Outcome

Function = Callable[[int], object]
_unheard: list[BaseException] = []


class Absent(Exception):
    """There is nothing to run."""


def catch_unheard_failures() -> None:
    """Python only prints a failure in a thread or a C callback, or a coroutine that was never awaited."""

    def in_thread(raised: Any) -> None:
        if not isinstance(raised.exc_value, SystemExit):
            _unheard.append(raised.exc_value)

    def unraisable(raised: Any) -> None:
        # Other errors come from libraries' finalisers too, and would fail whichever seed was running.
        if isinstance(raised.exc_value, AssertionError | RuntimeWarning):
            _unheard.append(raised.exc_value)
        sys.__unraisablehook__(raised)

    threading.excepthook, sys.unraisablehook = in_thread, unraisable
    warnings.filterwarnings("error", "coroutine .* was never awaited", RuntimeWarning)


def run_trial(function: Function, seed: int, on_path: Callable[[str], None]) -> Trial:
    notes.current = noted = notes.Notes(on_path)
    try:
        value = function(seed)
        if _unheard:
            raise _unheard[0]
        trial = _judged(seed, value)
    except BaseException as error:
        trial = Trial(seed, outcome_of(error), message_of(error))
        if trial.outcome != "not_run":
            frames = traceback.format_tb(error.__traceback__)[1:]
            trial.stack = cleaned("".join(frames).rstrip(), most=LONGEST_STACK) or None
    if trial.outcome != "pass":
        value = None  # a coroutine that it returned is reported now, and not in the next trial
        _unheard.clear()
    elif noted.has_nan:
        trial.outcome, trial.message = "nonfinite", "noted an error of NaN"
    trial.error = noted.error
    if noted.paths:
        trial.code_path = cleaned(", ".join(noted.paths))
    return trial


def _judged(seed: int, value: object) -> Trial:
    # The two commonest results need no walk.
    if value is None:
        return Trial(seed, "pass")
    if isinstance(value, float) and math.isfinite(value):
        return Trial(seed, "pass", None, float_digest(value))
    try:
        returned = Returned(value)
    except Exception as error:
        return Trial(seed, "fail", f"what it returned could not be examined: {message_of(error)}")
    outcome: Outcome
    for outcome in ("fail", "nonfinite", "not_run"):
        if outcome in returned.findings:
            return Trial(seed, outcome, cleaned(returned.findings[outcome]), returned.digest)
    return Trial(seed, "pass", None, returned.digest)


def outcome_of(error: BaseException) -> Outcome:
    skips: list[type] = [Absent]
    if unittest := sys.modules.get("unittest"):
        skips.append(unittest.SkipTest)
    if pytest := sys.modules.get("pytest"):
        skips += [pytest.skip.Exception, pytest.xfail.Exception]
    if isinstance(error, tuple(skips)):
        return "not_run"
    return "crash" if isinstance(error, SystemExit) else "fail"


def message_of(error: BaseException) -> str:
    if isinstance(error, Absent):
        return str(error)
    if isinstance(error, SystemExit):
        return cleaned(f"called sys.exit({error.code!r}) instead of returning")
    try:
        text = str(error).strip()
    except Exception:
        text = ""
    if not text and error.__traceback__:  # a bare assert says nothing, so its line speaks for it
        text = traceback.extract_tb(error.__traceback__)[-1].line or ""
    return cleaned(f"{type(error).__name__}: {text}".removesuffix(": "))
