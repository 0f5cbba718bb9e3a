"""`kit.compare`."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kit.api.comparison import Comparison
from kit.api.sides import Gatherer
from kit.diff.row_evidence import GivenRows
from kit.diff.side import Side
from kit.diff.study import Study
from kit.errors import KitError
from kit.locations import Location, without_credentials
from kit.numeric import DEFAULT_TOLERANCE
from kit.runs.neighbours import readable_runs

if TYPE_CHECKING:
    import pyarrow as pa

    from kit.api.builds import CheckComparison


def compare(
    *things: Any,
    data: Any = None,
    key: str | None = None,
    exclude: str | Collection[str] = (),
    tol: float = DEFAULT_TOLERANCE,
    trace: bool = False,
    where: Mapping[str, object] | None = None,
    store: Location | None = None,
    expect: int | None = None,
) -> Comparison | CheckComparison:
    """Compare runs, experiments, model files, prediction files, live models, frames or arrays.

    `data` gives rows to score and trace, `exclude` its columns that are no features, and `key` the column
    that rows match by. `trace` finds the first differing tree of the worst rows from the data that the runs
    remember. `where` selects among an experiment's runs, and `expect` is how many there must be. Runs of
    checks give a build matrix.
    """
    terms = Terms(data=data, key=key, exclude=exclude, tol=tol, trace=trace)
    sides = Gatherer(key=key, where=where or {}, store=store).sides(things, expect=expect)
    if any(side.record and side.record.kind == "check" for side in sides):
        return _of_checks(sides, each_run=len(sides) <= len(things), has_rows=data is not None or bool(key))
    return terms.compare(sides)


@dataclass(kw_only=True)
class Terms:
    """The options of `compare` that say how models and predictions are compared."""

    data: Any = None
    key: str | None = None
    exclude: str | Collection[str] = ()
    tol: float = DEFAULT_TOLERANCE
    trace: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.tol < math.inf:
            raise KitError(f"the tolerance must be a finite number from 0, not {self.tol}")
        if len(self.exclude) and self.data is None:
            raise KitError("--exclude names columns of --data, and there is no --data")

    @cached_property
    def given(self) -> GivenRows | None:
        if self.data is None:
            return None
        location = without_credentials(self.data) if isinstance(self.data, str | os.PathLike) else None
        excluded = [self.exclude] if isinstance(self.exclude, str) else list(self.exclude)
        return GivenRows(_load(self.data, self.key), self.key, location, excluded)

    def compare(self, sides: list[Side]) -> Comparison:
        if self.key is not None and self.data is None:
            for side in sides:
                _require_key(side, self.key)
        study = Study(sides, tol=self.tol, given=self.given, runs_in=readable_runs)
        return Comparison(study, trace=self.trace or self.given is not None)


def _of_checks(sides: list[Side], *, each_run: bool, has_rows: bool) -> CheckComparison:
    from kit.api.builds import CheckComparison
    from kit.diff.builds.matrix import BuildMatrix

    if has_rows:
        raise KitError("--data and --key are for models, and there are runs of checks among these")
    return CheckComparison(BuildMatrix(sides, each_run=each_run))


def _require_key(side: Side, key: str) -> None:
    if side.run and side.predictions and (side.predictions.key_name or "").casefold() != key.casefold():
        raise KitError(f"{side.name} stores no column {key!r} to match rows by: train it with `id: {key}`")
    side.release()


def _load(data: Any, key: str | None) -> pa.Table:
    from kit.runs.sources import load_data

    if isinstance(data, str | os.PathLike):
        table = load_data(os.fspath(data), identifiers=[key] if key else [])
    else:
        from kit.engines.table import table_of

        table = table_of(data)
    if not len(table):
        raise KitError("the data has zero rows, so there is nothing to score")
    return table
