"""Turn whatever a user hands to `compare` into sides."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from kit import locations
from kit.diff.side import Side
from kit.errors import KitError
from kit.runs.record import RECORD_FILE
from kit.runs.run import Run
from kit.runs.selection import filter_runs, locate, select_runs
from kit.tables.predictions import Predictions
from kit.text import count
from kit.trees.forest import Forest


def gather_sides(
    things: Sequence[Any],
    *,
    key: str | None,
    where: Mapping[str, object],
    store: locations.Location | None,
    expect: int | None,
) -> list[Side]:
    sides: list[Side] = []
    for thing in things:
        sides += _sides_of(thing, sides, key, where, store)
    if where and not any(side.run for side in sides):
        raise KitError("--where selects runs, and there are none here")
    for side in sides:
        _require_finished(side)
    if expect is not None and len(sides) != expect:
        raise KitError(f"expected {count(expect, 'run')}, found {len(sides)}")
    if len(sides) < 2:
        raise KitError(
            f"a comparison needs two runs or files, and there is only {sides[0].name if sides else 'none'}"
        )
    return sides


def _sides_of(
    thing: Any,
    earlier: list[Side],
    key: str | None,
    where: Mapping[str, object],
    store: locations.Location | None,
) -> list[Side]:
    if isinstance(thing, list | tuple) and thing and all(isinstance(item, Run) for item in thing):
        return [Side.of_run(run) for run in filter_runs(list(thing), where)]
    if isinstance(thing, Run):
        return [Side.of_run(thing)]
    if not isinstance(thing, str | os.PathLike):
        return [_live(thing, f"{type(thing).__name__} {len(earlier) + 1}", key)]
    path, place = locate(thing, store=store)
    path = path.removesuffix(f"/{RECORD_FILE}")
    folder = locations.is_folder(path)
    if folder and place is None and locations.exists(locations.join(path, RECORD_FILE)):
        return [Side.of_run(Run.open(path))]
    if place is None and (not folder or locations.exists(locations.join(path, "model.ini"))):
        return [_file(path, key)]
    # A selector never brings in a run again: a run that met only itself would pass for reproduced.
    taken = {side.record.id for side in earlier if side.record}
    runs = select_runs(path, place=place, where=where)
    return [Side.of_run(run) for run in runs if run.record.id not in taken]


def _file(path: str, key: str | None) -> Side:
    from kit.trees.read import read_model

    side = Side(locations.without_credentials(path), lambda: read_model(path))
    side.load_predictions = lambda: None if side.forest else _predictions(path, key)
    return side


def _live(thing: Any, name: str, key: str | None) -> Side:
    from kit.api.record import live_forest

    forest = thing if isinstance(thing, Forest) else live_forest(thing)
    return Side(name, lambda: forest, lambda: None if forest else _predictions(thing, key))


def _predictions(source: Any, key: str | None) -> Predictions:
    from kit.tables.prediction_files import read_predictions

    return read_predictions(source, key=key)


def _require_finished(side: Side) -> None:
    if side.record and side.record.status != "ok":
        reason = (side.record.error or "no reason recorded").strip().splitlines()[0]
        raise KitError(
            f"{side.name} has the status {side.record.status} ({reason}), so there is no verdict. "
            "--where status=ok leaves such runs out of an experiment"
        )
