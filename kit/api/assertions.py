"""`kit.assert_same`, and the comparison of fresh runs with a baseline that it shares with `reprokit gate`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from kit.api.compare import Terms, compare
from kit.api.comparison import Comparison
from kit.api.sides import Gatherer, enough
from kit.diff.gate import Gate
from kit.diff.side import Side
from kit.errors import KitError
from kit.locations import Location, without_credentials
from kit.report.privacy import discreetly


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
    with discreetly(redact):
        comparison = compare_fresh(files, others, **options) if files else compare(*things, **options)
        objection = comparison.objection(gate)
        message = objection and f"{comparison.to_text(redact=redact)}\n\nNot accepted: {objection}."
    if message:
        raise AssertionError(message)


def compare_fresh(
    files: Sequence[Location],
    baselines: Sequence[Any],
    *,
    overrides: Mapping[str, Any] | None = None,
    started: Callable[[str], None] = lambda _: None,
    where: Mapping[str, object] | None = None,
    store: Location | None = None,
    expect: int | None = None,
    **options: Any,
) -> Comparison:
    """All else is read before training, so that no fresh run is among the baselines and none is wasted."""
    from kit.execute.evidence_runs import finished_runs
    from kit.execute.matrix import expand
    from kit.execute.parameter_file import read_overrides, read_parameter_file

    terms = Terms(**options)
    given = read_overrides(overrides or {})
    cells = [cell for file in files for cell in expand(*read_parameter_file(file), given)]
    ids = next((cell.parameters.id for cell in cells if cell.parameters.id), None)
    sides = Gatherer(key=terms.key, where=where or {}, store=store, id_column=ids).gather(baselines)
    for side in sides:
        if (side.forest, side.predictions) == (None, None):
            raise KitError(f"{side.name} holds no model and no predictions, so it cannot be a baseline")
        side.release()
    _ = terms.given and terms.given.table
    runs = finished_runs(cells, purpose="gate", store=store, started=started)
    return terms.compare(enough([*sides, *map(Side.of_run, runs)], expect=expect))


def _is_parameter_file(thing: Any) -> bool:
    return isinstance(thing, str | os.PathLike) and without_credentials(thing).lower().endswith(
        (".yaml", ".yml")
    )
