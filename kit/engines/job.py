"""From parameters to a job: the data loaded, its columns checked, and a validation share split off."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kit.engines.base import Job, Rows
from kit.engines.labels import classes_of, is_number, label_texts
from kit.engines.parameters import Parameters
from kit.errors import KitError
from kit.locations import without_credentials
from kit.numeric import GOLDEN_GAMMA, Array, splitmix
from kit.runs.sources import load_data
from kit.tables.builtin import is_builtin
from kit.tables.names import find_column
from kit.text import count


def load_job(parameters: Parameters, *, load: Callable[..., pa.Table] = load_data) -> Job:
    if parameters.data is None or parameters.target is None:
        missing = "data, the file to train on" if parameters.data is None else "target, the column to predict"
        raise KitError(f"the parameters lack {missing}")
    parameters.check_early_stopping()

    def rows_at(location: str, texts: tuple[str, ...] = ()) -> Rows:
        ids = (parameters.id,) if parameters.id else ()
        table = load(location, identifiers=ids)
        # Levels such as 7 and 7b make a text column, and a smaller file may hold only those like 7.
        if misread := tuple(name for name in texts if name in table.column_names and is_number(table[name])):
            written = load(location, identifiers=ids + misread)
            for name in misread:
                table = table.set_column(
                    table.column_names.index(name), name, written[name].cast(pa.string())
                )
        rows = Rows(table, location, whole_file=not is_builtin(location))
        if not len(rows.table):
            raise KitError(f"{without_credentials(location)} has no rows")
        return rows

    data = rows_at(parameters.data)
    features = _features(parameters, data)
    texts = tuple(name for name in features if _kind(data.table[name]) == "text")
    _check_outcomes(parameters, data)
    classes = classes_of(data.table[parameters.target], parameters)
    if parameters.offset and classes and len(classes) > 2:
        raise KitError("one offset column cannot shift several classes: leave offset out")

    train, valid = data, None
    if isinstance(parameters.valid, float):
        train, valid = _split(data, parameters.valid, parameters.split_seed)
    elif parameters.valid is not None:
        valid = rows_at(parameters.valid, texts)
        _check_like(valid, data, features)
        _check_outcomes(parameters, valid)
        labels = valid.table[parameters.target]
        if classes is None and not is_number(labels):
            raise KitError(f"the target {parameters.target!r} is not numeric in {_name(valid)}")
        if classes is not None and not set(label_texts(labels).unique().to_pylist()) <= set(classes):
            raise KitError(f"{_name(valid)} has a label in {parameters.target!r} that {_name(data)} lacks")

    score = data if parameters.score in (None, parameters.data) else rows_at(str(parameters.score), texts)
    _check_like(score, data, features)
    _check_numbers(score, "offset", parameters.offset)
    if parameters.id:
        check_ids(_column(score, "id", parameters.id))
    return Job(parameters, features, classes, train, valid, score, None if train is data else data)


def check_ids(ids: pa.ChunkedArray) -> None:
    if pc.any(pc.is_null(ids, nan_is_null=True)).as_py() or len(ids.unique()) < len(ids):
        raise KitError("some ids of the scored rows are repeated or missing, so they cannot match rows")


def held_out(rows: int, share: float, seed: int) -> Array:
    """Which rows go to validation. SplitMix64 on the row number is the same everywhere, for good."""
    keys = splitmix(np.arange(1, rows + 1, dtype=np.uint64) * GOLDEN_GAMMA + np.uint64(seed))
    chosen = np.zeros(rows, bool)
    chosen[np.argsort(keys)[: round(rows * share)]] = True  # the mixing is one to one, so no keys tie
    return chosen


def _split(data: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
    chosen = held_out(len(data.table), share, seed)
    if chosen.all() or not chosen.any():
        raise KitError(f"valid: {share} of {count(len(chosen), 'row')} leaves one side of the split empty")
    train, valid = (Rows(data.table.filter(mask), data.location, False) for mask in (~chosen, chosen))
    return train, valid


def _features(parameters: Parameters, data: Rows) -> tuple[str, ...]:
    named = [(role, getattr(parameters, role)) for role in ("target", "id", "weight", "offset")]
    named += [("exclude", name) for name in parameters.exclude]
    named += [("features", name) for name in parameters.features or ()]
    roles: dict[str, str] = {}
    for role, name in named:
        if name is None or (role == "exclude" and name in roles):
            continue
        if role != "id" or parameters.score is None:  # only the scored rows need their ids
            _column(data, role, name)
        if name in roles:
            raise KitError(f"the column {name!r} is named by {roles[name]} and again by {role}: name it once")
        roles[name] = role
    features = parameters.features or tuple(name for name in data.table.column_names if name not in roles)
    if not features:
        raise KitError(f"{_name(data)} has no column left to serve as a feature")
    for name in features:
        if _kind(data.table[name]) == "neither numbers nor text":
            raise KitError(f"the column {name!r} holds {data.table[name].type}: convert it, or exclude it")
    return features


def _check_outcomes(parameters: Parameters, rows: Rows) -> None:
    target = _column(rows, "target", str(parameters.target))
    if absent := pc.sum(pc.is_null(target, nan_is_null=True)).as_py():
        raise KitError(
            f"the target {parameters.target!r} is missing in {count(absent, 'row')} of {_name(rows)}: "
            "remove those rows"
        )
    _check_numbers(rows, "offset", parameters.offset)
    _check_numbers(rows, "weight", parameters.weight)
    if parameters.weight and pc.min(rows.table[parameters.weight]).as_py() < 0:
        raise KitError(f"the weight {parameters.weight!r} is negative in some rows of {_name(rows)}")


def _check_numbers(rows: Rows, role: str, name: str | None) -> None:
    if name is None:
        return
    column = _column(rows, role, name)
    if not is_number(column) or not np.isfinite(column.to_numpy()).all():
        raise KitError(f"the {role} {name!r} must be a finite number in every row of {_name(rows)}")


def _check_like(rows: Rows, data: Rows, features: tuple[str, ...]) -> None:
    for name in features:
        here, there = _kind(_column(rows, "feature", name)), _kind(data.table[name])
        if here not in (there, "nothing"):
            raise KitError(f"the column {name!r} holds {here} in {_name(rows)}, but {there} in {_name(data)}")


def _kind(column: pa.ChunkedArray) -> str:
    if column.null_count == len(column):
        return "nothing"
    if is_number(column) or pa.types.is_boolean(column.type):
        return "numbers"
    textual = (pa.types.is_string, pa.types.is_large_string, pa.types.is_dictionary)
    return "text" if any(test(column.type) for test in textual) else "neither numbers nor text"


def _column(rows: Rows, role: str, name: str) -> pa.ChunkedArray:
    try:
        if (spelling := find_column(rows.table, name)) != name:
            raise KitError(f"the column {name!r} is spelled {spelling!r} there: use one spelling")
    except KitError as error:
        raise KitError(f"{role} in {_name(rows)}: {error}") from None
    return rows.table[name]


def _name(rows: Rows) -> str:
    return without_credentials(rows.location)
