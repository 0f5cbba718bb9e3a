"""`kit.assert_same`, and the comparison of fresh runs with a baseline that it shares with `reprokit gate`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kit.api.compare import compare
from kit.api.comparison import Comparison
from kit.api.sides import Gatherer
from kit.diff.gate import Gate
from kit.locations import Location, without_credentials

if TYPE_CHECKING:
    from kit.api.builds import CheckComparison


def assert_same(
    *things: Any,
    accept: str | Collection[str] = (),
    max_flips: float | None = None,
    max_metric_change: float | None = None,
    redact: bool = False,
    **options: Any,
) -> None:
    """Raise AssertionError, with the diagnosis, where `reprokit compare` would exit 1.

    The things and the options are those of `kit.compare`. A parameter file (.yaml) is trained afresh.
    """
    __tracebackhide__ = True
    accepted = (accept,) if isinstance(accept, str) else accept
    gate = Gate(accept=accepted, max_flips=max_flips, max_metric_change=max_metric_change)
    files = [thing for thing in things if _is_parameter_file(thing)]
    others = [thing for thing in things if not _is_parameter_file(thing)]
    comparison = compare_fresh(files, others, **options) if files else compare(*things, **options)
    if objection := comparison.objection(gate):
        raise AssertionError(f"{comparison.to_text(redact=redact)}\n\nNot accepted: {objection}.")


def compare_fresh(
    files: Sequence[Location],
    baselines: Sequence[Any],
    *,
    overrides: Mapping[str, Any] | None = None,
    started: Callable[[str], None] = lambda _: None,
    where: Mapping[str, object] | None = None,
    store: Location | None = None,
    **options: Any,
) -> Comparison | CheckComparison:
    """The baselines are chosen and read first, so that no fresh run is among them and none is wasted."""
    from kit.execute.evidence_runs import finished_runs
    from kit.execute.matrix import expand
    from kit.execute.parameter_file import read_overrides, read_parameter_file

    given = read_overrides(overrides or {})
    cells = [cell for file in files for cell in expand(*read_parameter_file(file), given)]
    ids = next((cell.parameters.id for cell in cells if cell.parameters.id), None)
    sides = Gatherer(key=options.get("key"), where=where or {}, store=store, id_column=ids).gather(baselines)
    for side in sides:
        _ = side.forest, side.predictions
        side.release()
    runs = finished_runs(cells, purpose="gate", store=store, started=started)
    return compare(*sides, *runs, **options)


def _is_parameter_file(thing: Any) -> bool:
    return isinstance(thing, str | os.PathLike) and without_credentials(thing).lower().endswith(
        (".yaml", ".yml")
    )
