"""A run from a live model and the user's own frames or arrays."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

import pyarrow as pa

from kit.engines.assemble import assemble
from kit.engines.base import Engine
from kit.engines.job import check_ids
from kit.engines.levels import with_level_names
from kit.engines.parameters import Parameters
from kit.errors import KitError
from kit.runs.fingerprint import fingerprint
from kit.runs.record import Data, Record, Training
from kit.tables.frames import library_of, zero_filled
from kit.tables.names import find_column, has_names
from kit.trees.scoring.columns import feature_columns
from kit.trees.spec import Spec

_LOADED = (
    "The model was loaded or trained further, or cannot be told from one that was. So its settings are "
    "unknown, and the environment is the one that scored it."
)


def assemble_live(
    engine: Engine, model: Any, asked: Parameters, *, score: Any, train: Any, ids: Any
) -> tuple[Record, dict[str, bytes]]:
    if any(isinstance(rows, str | os.PathLike) for rows in (score, train)):
        raise KitError("kit.record takes the rows as the model gets them, not a path: load the file first")
    table = engine.as_table(score)
    if not len(table):
        raise KitError("score has no rows")
    keys = None if ids is None else _ids(engine, ids, table)
    trained = engine.describe(model, score)
    if trained.resolved is None:
        trained = replace(trained, training=Training(), notes=[_LOADED, *trained.notes])
    spec = trained.forest.spec
    coded = _features(table, spec)  # the rows whose categories gave the model its codes, as far as is known
    scored = fingerprint(coded)
    data = {"score": Data(fingerprint=scored, form=_form(score))}
    if train is not None:
        rows, outcomes = _rows_and_outcomes(train)
        coded = _training_table(engine, rows, outcomes, spec)
        data = {"train": Data(fingerprint=fingerprint(coded, like=scored), form=_form(rows))} | data
    trained = replace(trained, forest=with_level_names(trained.forest, coded))
    return assemble(trained, asked, data, table, ids=keys)


def _features(table: pa.Table, spec: Spec) -> pa.Table:
    """The columns that the engine took, in the order in which it took them."""
    table = zero_filled(table)  # so that the same rows, dense or sparse, are seen to be the same
    if spec.positional and table.num_columns == len(spec.features):
        return table
    return table.select(feature_columns(spec, table.column_names))


def _rows_and_outcomes(train: Any) -> tuple[Any, list[Any]]:
    """The outcomes are the target, and whatever else steered training row by row, such as weights."""
    if not isinstance(train, tuple | list):
        return train, []
    if not 2 <= len(train) <= 4:
        raise KitError("train must be (X, y), perhaps with weights and offsets after y, or one frame")
    return train[0], [outcome for outcome in train[1:] if outcome is not None]


def _training_table(engine: Engine, rows: Any, outcomes: list[Any], spec: Spec) -> pa.Table:
    """The features, and then the outcomes. Where none are given, the frame's other columns are those."""
    table = engine.as_table(rows)
    found = _features(table, spec)
    parts = [_columns(engine, outcome, table) for outcome in outcomes]
    for part in parts or [table.drop_columns(found.column_names)]:
        if not part.num_columns:
            raise KitError("train lacks the target: pass train=(X, y)")
        if len(part) != len(found):
            raise KitError(f"train has {len(found):,} rows of features and {len(part):,} targets or weights")
        for name, column in zip(part.column_names, part.columns, strict=True):
            if name in found.column_names or not has_names(part):
                name = f"(target {found.num_columns - len(spec.features)})"
            found = found.append_column(name, column)
    return found


def _columns(engine: Engine, given: Any, rows: pa.Table) -> pa.Table:
    """A column of the rows by its name, or the values themselves."""
    return rows.select([find_column(rows, given)]) if isinstance(given, str) else engine.as_table(given)


def _ids(engine: Engine, ids: Any, scored: pa.Table) -> pa.Table:
    keys = _columns(engine, ids, scored)
    if keys.shape != (len(scored), 1):
        raise KitError(
            f"ids must name a column of score, or hold one value for each of its {len(scored):,} rows"
        )
    check_ids(keys.column(0))
    return keys if has_names(keys) else keys.rename_columns(["id"])


def _form(rows: Any) -> str:
    if library_of(rows) == "scipy":
        return "sparse"
    if hasattr(rows, "columns"):
        return "frame"
    return "array" if hasattr(rows, "__len__") else type(rows).__name__
