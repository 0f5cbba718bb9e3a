"""What a check can say about the trial that it runs in. Outside a sweep, nothing is kept."""

from __future__ import annotations

import math
from collections.abc import Callable


class Notes:
    """`on_path` hears of the code paths at once, as the trial may never return."""

    paths: tuple[str, ...] = ()
    error: float | None = None
    has_nan = False

    def __init__(self, on_path: Callable[[str], None]) -> None:
        self.on_path = on_path


current: Notes | None = None  # set for each trial


def note_path(name: str) -> None:
    """Record a code path that really ran."""
    if current is not None and str(name) not in current.paths:
        current.paths += (str(name),)
        current.on_path(", ".join(current.paths))


def note_error(value: float) -> None:
    """Record the tolerance that would have passed. A trial keeps its largest, and fails on a NaN."""
    if current is not None:
        error = float(abs(value))
        if math.isnan(error):
            error, current.has_nan = math.inf, True
        current.error = max(error, current.error or 0.0)
