"""`kit.explain`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from kit.api.sides import Gatherer
from kit.errors import KitError
from kit.execute.explain import retraining
from kit.execute.explain.explanation import Explanation
from kit.locations import Location
from kit.text import printable


def explain(
    a: Any, b: Any, *, yes: bool | Callable[[], bool] = False, store: Location | None = None
) -> Explanation:
    """Retrain here, changing factors, to prove which ones make two runs differ.

    A notebook or a package that only the runs name is executed or installed only with `yes`, which may be a
    function that asks. The trials are stored beside A's experiment, or in `store`.
    """
    sides = Gatherer(key=None, where={}, store=store).sides([a, b], expect=None)
    if len(sides) > 2:
        raise KitError(
            f"explain takes two runs, and these select {len(sides)}: compare them first, "
            "and name the A and B of its pair in detail"
        )
    first, second = sides
    if first.run is None or second.run is None:
        raise KitError("explain retrains from two runs' records, and a bare file has none: use compare")
    if "check" in (first.run.record.kind, second.run.record.kind):
        raise KitError("explain retrains models: for runs of checks, use compare or bisect")
    return retraining.explain(
        first.run,
        second.run,
        # papermill passes `-p yes false` on as text, which would count as true.
        consents=lambda: (yes() if callable(yes) else yes) is True,
        store=store,
        report=lambda text: print(printable(text), file=sys.stderr),
    )
