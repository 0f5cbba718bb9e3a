"""How a check ends: it returns its result, raises it, or refuses its input."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, TypeVar

from kit.checks.notes import note_error
from kit.errors import KitError


@dataclass(frozen=True)
class Result:
    passed: bool
    error: float  # the smallest `rtol` that passes; infinite where none does
    rtol: float


class CheckFailed(AssertionError):
    """A check's failure. Its message is the report."""

    @property
    def result(self) -> Any:
        return self.args[0]


class CannotCheck(KitError, AssertionError):
    """Input on which a pass would mean nothing. It fails a test like any other assertion."""


AnyResult = TypeVar("AnyResult", bound=Result)


def conclude(result: AnyResult) -> AnyResult:
    __tracebackhide__ = True  # pytest then points at the caller
    note_error(result.error)
    if not result.passed:
        raise CheckFailed(result)
    return result


def tolerance_or(default: float, given: float | None, name: str) -> float:
    if given is None:
        return default
    if not 0 <= given < math.inf:
        raise CannotCheck(f"{name} must be a finite number from 0 up, not {given}")
    return float(given)
