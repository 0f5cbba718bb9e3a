"""What a check can say about the trial that it runs in. Outside a sweep, nothing is kept."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Notes:
    on_path: Callable[[list[str]], None] | None = None
    paths: list[str] = field(default_factory=list)
    error: float | None = None


current: Notes | None = None  # set by a sweep's worker


def note_path(name: str) -> None:
    """Record a code path that really ran."""
    if current is not None and str(name) not in current.paths:
        current.paths.append(str(name))
        if current.on_path:
            current.on_path(current.paths)


def note_error(value: float) -> None:
    """Record the tolerance that would have passed. A trial keeps its largest, and none passes a NaN."""
    if current is not None:
        error = math.inf if math.isnan(value) else float(value)
        current.error = error if current.error is None else max(current.error, error)
