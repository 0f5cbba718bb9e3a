"""`kit.explore`."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from kit.api.compare import compare
from kit.diff.builds.matrix import BuildMatrix
from kit.diff.study import Study
from kit.locations import Location
from kit.numeric import DEFAULT_TOLERANCE
from kit.report.explorer.picker import Picker
from kit.runs.run import Run
from kit.runs.store import default_store


def explore(
    store: Location | None = None,
    *,
    data: Any = None,
    key: str | None = None,
    exclude: str | Collection[str] = (),
    tol: float = DEFAULT_TOLERANCE,
    redact: bool = False,
) -> Picker:
    """A widget for JupyterLab that lists a store's experiments and runs, and explores those that you choose.

    `data`, `key`, `exclude` and `tol` are as for `kit.compare`.
    """

    def study(runs: list[Run]) -> Study | BuildMatrix:
        return compare(runs, data=data, key=key, exclude=exclude, tol=tol).study

    return Picker(default_store(store), study, redact=redact)
