"""A run from a live model and the user's own frames or arrays."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from kit.engines.assemble import assemble
from kit.engines.base import Engine
from kit.engines.boosters import feature_positions
from kit.engines.job import check_ids
from kit.engines.parameters import Parameters
from kit.errors import KitError
from kit.runs.fingerprint import fingerprint
from kit.runs.record import Data, Record
from kit.tables.frames import library_of, zero_filled
from kit.tables.names import find_column, has_names
from kit.trees.forest import Forest


def assemble_live(
    engine: Engine, model: Any, asked: Parameters, *, score: Any, train: Any, ids: Any
) -> tuple[Record, dict[str, bytes]]:
    table = engine.as_table(score)
    if not len(table):
        raise KitError("score has no rows")
    keys = None if ids is None else _ids(engine, ids, table)
    trained = engine.describe(model, score)
    features = _features(table, trained.forest)
    data = {"score": Data(fingerprint=fingerprint(features), form=_form(score))}
    if train is not None:
        data = {"train": _training_data(engine, train, trained.forest)} | data
    return assemble(trained, asked, data, table, ids=keys)


def _features(table: pa.Table, forest: Forest) -> pa.Table:
    """The columns that the engine took, in the order in which it took them."""
    table = zero_filled(table)  # so that the same rows, dense or sparse, are seen to be the same
    if forest.spec.positional and table.num_columns == len(forest.spec.features):
        return table
    return table.select(feature_positions(table.column_names, forest))


def _training_data(engine: Engine, train: Any, forest: Forest) -> Data:
    if isinstance(train, tuple | list) and len(train) == 2:
        rows, outcome = train
        table = engine.as_table(rows)
        labels = (
            table.select([find_column(table, outcome)])
            if isinstance(outcome, str)
            else engine.as_table(outcome)
        )
        features = _features(table, forest)
    else:
        rows, table = train, engine.as_table(train)
        features = _features(table, forest)
        labels = table.drop_columns(features.column_names)
    if not labels.num_columns:
        raise KitError("train lacks the target: pass train=(X, y)")
    if len(labels) != len(features):
        raise KitError(f"train has {len(features):,} rows of features and {len(labels):,} targets")
    for place, (name, column) in enumerate(zip(labels.column_names, labels.columns, strict=True)):
        own = has_names(labels) and name not in features.column_names
        features = features.append_column(name if own else f"(target {place})", column)
    return Data(fingerprint=fingerprint(features), form=_form(rows))


def _ids(engine: Engine, ids: Any, scored: pa.Table) -> pa.Table:
    keys = scored.select([find_column(scored, ids)]) if isinstance(ids, str) else engine.as_table(ids)
    if keys.shape != (len(scored), 1):
        raise KitError(
            f"ids must name a column of score, or hold one value for each of its {len(scored):,} rows"
        )
    check_ids(keys.column(0))
    return keys if has_names(keys) else keys.rename_columns(["id"])


def _form(rows: Any) -> str:
    if library_of(rows) == "scipy":
        return "sparse"
    return (
        "frame" if hasattr(rows, "columns") else "array" if hasattr(rows, "__len__") else type(rows).__name__
    )
