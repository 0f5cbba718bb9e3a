"""A target column as class labels."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kit.engines.parameters import Parameters
from kit.errors import KitError
from kit.numeric import Array

MOST_CLASSES = 1000
_MOST_TO_DOUBT = 100  # with more distinct whole numbers than this, a target is plainly a quantity


def is_number(column: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(column.type) or pa.types.is_floating(column.type)


def label_texts(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Labels as a run names them: 1 and 1.0 are both "1"."""
    return _decoded(column).cast(pa.string())


def label_codes(column: pa.ChunkedArray, classes: tuple[str, ...]) -> Array:
    """Each label's position among the classes, or -1."""
    if pa.types.is_boolean(column.type):  # H2O spells its labels as the file did: True, TRUE...
        classes = tuple(label.lower() for label in classes)
    return pc.index_in(label_texts(column), pa.array(classes, pa.string())).fill_null(-1).to_numpy()


def classes_of(column: pa.ChunkedArray, parameters: Parameters) -> tuple[str, ...] | None:
    """The labels in ascending order, or None for regression."""
    column, name = _decoded(column), parameters.target
    distinct = column.unique().sort()
    if (parameters.task or _evident_task(distinct, name)) == "regression":
        if not (is_number(column) or pa.types.is_boolean(column.type)):
            raise KitError(f"the target {name!r} is not numeric: set task to classification")
        if not np.isfinite(distinct.to_numpy(zero_copy_only=False)).all():
            raise KitError(f"the target {name!r} is infinite in some rows: remove them")
        return None
    if not 2 <= len(distinct) <= MOST_CLASSES:
        raise KitError(
            f"classification takes 2 to {MOST_CLASSES} labels, and the target {name!r} has "
            f"{len(distinct):,}: check target and task"
        )
    return tuple(label_texts(distinct).to_pylist())


def _evident_task(distinct: pa.Array, name: str | None) -> str:
    if not is_number(distinct) or len(distinct) == 2:
        return "classification"
    if len(distinct) > _MOST_TO_DOUBT or (distinct.to_numpy() % 1).any():
        return "regression"
    raise KitError(
        f"the target {name!r} holds {len(distinct)} distinct whole numbers, which could be labels or "
        "amounts: set task to classification or regression"
    )


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
