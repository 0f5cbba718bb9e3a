"""Turn whatever a user hands to `compare` into sides."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kit import locations
from kit.diff.side import Side
from kit.errors import KitError
from kit.runs.record import RECORD_FILE
from kit.runs.run import Run
from kit.runs.selection import filter_runs, locate, select_runs
from kit.runs.store import find_runs
from kit.runs.zipped import holds_runs
from kit.tables.predictions import Predictions
from kit.text import count
from kit.trees.forest import Forest


@dataclass(kw_only=True)
class Gatherer:
    """One for each comparison: prediction files take their id column from the runs that it has met."""

    key: str | None
    where: Mapping[str, object]
    store: locations.Location | None
    id_column: str | None = None  # the one that a run to come will match its rows by
    _selected: bool = False
    _names: set[str] = field(default_factory=set)
    _runs: list[Side] = field(default_factory=list)

    def sides(self, things: Sequence[Any], *, expect: int | None) -> list[Side]:
        return enough(self.gather(things), expect=expect)

    def gather(self, things: Sequence[Any]) -> list[Side]:
        self._names = {os.fspath(thing) for thing in things if isinstance(thing, str | os.PathLike)}
        sides = [side for position, thing in enumerate(things, 1) for side in self._sides_of(thing, position)]
        if self._selected:
            # A run that met only itself would pass for reproduced.
            sides = list({_identity(side): side for side in sides}.values())
        elif self.where:
            raise KitError("--where selects among an experiment's runs, and no experiment is named")
        for side in sides:
            _require_finished(side)
        self._runs += [side for side in sides if side.run]
        return sides

    def _sides_of(self, thing: Any, position: int) -> list[Side]:
        if isinstance(thing, list | tuple) and thing and all(isinstance(item, Run) for item in thing):
            self._selected = True
            if not (runs := filter_runs(list(thing), self.where)):
                raise KitError(f"none of the runs in list {position} meets `where`")
            return list(map(Side.of_run, runs))
        if isinstance(thing, Run):
            return [Side.of_run(thing)]
        if not isinstance(thing, str | os.PathLike):
            return [self._live(thing, f"{type(thing).__name__} {position}")]
        path, place = locate(thing, store=self.store)
        path = path.removesuffix(f"/{RECORD_FILE}")
        if place is None:
            if not locations.is_folder(path):
                if not holds_runs(path):
                    return [self._file(path)]
                if len(zipped := find_runs(path)) == 1:
                    return [Side.of_run(zipped[0])]
            elif locations.exists(locations.join(path, RECORD_FILE)):
                return [Side.of_run(Run.open(path))]
            elif locations.exists(locations.join(path, "model.ini")):
                return [self._file(path)]
        self._selected = True
        experiment = os.fspath(thing).rpartition("@")[0]
        two = {f"{experiment}@previous", f"{experiment}@latest"} <= self._names
        runs, lacking = select_runs(path, place=place, where=self.where, two=two)
        return [Side.of_run(run, lacking=lacking) for run in runs]

    def _file(self, path: str) -> Side:
        from kit.trees.read import read_model

        side = Side(locations.without_credentials(path), lambda: read_model(path))
        side.load_predictions = lambda: None if side.forest else self._predictions(path)
        return side

    def _live(self, thing: Any, name: str) -> Side:
        from kit.api.record import live_forest

        forest = thing if isinstance(thing, Forest) else live_forest(thing)
        return Side(name, lambda: forest, lambda: None if forest else self._predictions(thing), live=True)

    def _predictions(self, source: Any) -> Predictions:
        from kit.tables.prediction_files import read_predictions

        found = read_predictions(source, key=self.key)
        stored = self._runs[0].predictions if self._runs else None
        id_column = stored.key_name if stored else self.id_column
        if self.key is None and id_column in found.columns:
            return read_predictions(source, key=id_column)
        return found


def enough(sides: list[Side], *, expect: int | None) -> list[Side]:
    if expect is not None and len(sides) != expect:
        raise KitError(f"expected {count(expect, 'run')}, found {len(sides)}")
    if len(sides) < 2:
        found = f"only {sides[0].name}" if sides else "none"
        raise KitError(f"a comparison needs two runs or files, and there is {found}")
    return sides


def _identity(side: Side) -> object:
    """A run is the same in any store, but a copy with other contents is another run."""
    if side.record is None:
        return side
    return side.record.id, *sorted(file.sha256 for file in side.record.files.values())


def _require_finished(side: Side) -> None:
    if side.record and side.record.status != "ok":
        raise KitError(
            f"{side.name} has the status {side.record.status} ({side.record.reason}), so there is no "
            "verdict. --where status=ok leaves such runs out of an experiment"
        )
