"""Line up the rows and columns of two tables of predictions."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kit.errors import KitError
from kit.numeric import Array
from kit.tables.predictions import LABEL_NAMES, Predictions, shares_among
from kit.text import listed

if TYPE_CHECKING:
    import pyarrow as pa

_PROBABILITY = re.compile(r"p?|(p|prob|proba|probability)_", re.IGNORECASE)
_CLASS_NUMBER = re.compile(
    r"((?:(?<![^\W_])-)?\d+(?:\.\d+)?)$|(?<![^\W_])(?:(true|yes)|false|no)$", re.IGNORECASE
)


class NoCommonGround(KitError):
    """The tables share no row or no column."""


@dataclass(frozen=True, eq=False)
class Alignment:
    rows: int  # on both sides; they are taken in A's order
    index_a: Array | slice
    index_b: Array | slice
    by_key: bool
    columns: list[tuple[str, str]]
    columns_only_a: list[str]
    columns_only_b: list[str]


def align(a: Predictions, b: Predictions) -> Alignment:
    for side, predictions in (("A", a), ("B", b)):
        if not predictions.rows:
            raise KitError(f"{side} has zero rows of predictions, so there is nothing to compare")
    columns = _match_columns(a, b)
    if not columns:
        raise NoCommonGround(
            f"no column is on both sides: A has {listed(a.columns)}; B has {listed(b.columns)}. "
            "Give both a header with the same names"
        )
    paired_a, paired_b = map(set, zip(*columns, strict=True))
    only_a = [name for name in a.columns if name not in paired_a]
    only_b = [name for name in b.columns if name not in paired_b]
    if a.keys is None or b.keys is None:
        rows = min(a.rows, b.rows)
        return Alignment(rows, slice(rows), slice(rows), False, columns, only_a, only_b)
    return Alignment(*_match_keys(a.keys, b.keys, str(a.key_name)), True, columns, only_a, only_b)


def as_text(column: pa.Array | Array) -> pa.Array:
    import pyarrow as pa

    from kit.arrow import from_numpy

    return (from_numpy(column) if isinstance(column, np.ndarray) else column).cast(pa.large_string())


def _match_keys(a: pa.Array, b: pa.Array, name: str) -> tuple[int, Array | slice, Array | slice]:
    import pyarrow as pa
    import pyarrow.compute as pc

    from kit.arrow import to_numpy

    if a.type != b.type or pa.types.is_dictionary(a.type):
        a, b = as_text(a), as_text(b)
    ours, theirs = (f"the key {name!r} of {side}" for side in "AB")
    _require_filled(a, ours)
    _require_filled(b, theirs)
    if a.equals(b):
        _require_unique(a, ours)
        return len(a), slice(None), slice(None)
    partner = pc.index_in(a, value_set=b)
    index_b = to_numpy(partner.drop_null())
    # A side whose every row has a partner of its own can have no duplicates.
    met = np.count_nonzero(np.bincount(index_b))
    for keys, what in ((a, ours), (b, theirs)):
        if met < len(keys):
            _require_unique(keys, what)
    if partner.null_count == len(a):
        raise NoCommonGround(
            f"no value of the key {name!r} is on both sides: "
            f"A starts with {a[0].as_py()!r}, and B with {b[0].as_py()!r}"
        )
    return len(index_b), np.flatnonzero(to_numpy(partner.is_valid())), index_b


def _require_filled(keys: pa.Array, what: str) -> None:
    from kit.arrow import to_numpy

    empty = np.flatnonzero(to_numpy(keys.is_null(nan_is_null=True)))
    if len(empty):
        raise KitError(f"{what} is empty in row {empty[0]}, so rows cannot be matched by it")


def _require_unique(keys: pa.Array, what: str) -> None:
    from kit.arrow import to_numpy

    codes = to_numpy(keys.dictionary_encode().indices)
    # Codes are handed out in order of appearance, so they count the rows until the first duplicate.
    repeats = np.flatnonzero(codes != np.arange(len(codes)))
    if len(repeats):
        raise KitError(f"{what} has duplicates, first in rows {codes[repeats[0]]} and {repeats[0]}")


def go_by_position(a: Predictions, b: Predictions) -> bool:
    # A frame whose columns are the classes 0 and 1 looks like an array, until it meets one with 1 and 0.
    return not (a.named and b.named) and set(a.columns) != set(b.columns)


def _match_columns(a: Predictions, b: Predictions) -> list[tuple[str, str]]:
    if go_by_position(a, b):
        return _match_by_position(a, b)
    pairs = {name: name for name in a.columns if name in b.numbers or name in b.texts}
    # Above nothing but words, a header may be a first row, so two that differ must not pass unseen.
    doubtful = all(side.from_text and not side.numbers and side.keys is None for side in (a, b))
    for name in a.columns:
        free = [other for other in b.columns if other not in pairs.values()] if name not in pairs else []
        alike = [other for other in free if same_meaning(name, other) or (name, other) == (a.label, b.label)]
        if len(alike) == 1 and (not doubtful or {name.casefold(), alike[0].casefold()} & set(LABEL_NAMES)):
            pairs[name] = alike[0]
    return [(name, pairs[name]) for name in a.columns if name in pairs]


def same_meaning(a: str, b: str) -> bool:
    """The kit's `p_X` is H2O's `X` or `pX`, or `prob_X`. Letter case counts only within a class's label."""
    for ours, theirs in ((a, b), (b, a)):
        if ours.startswith("p_"):
            return theirs.endswith(ours[2:]) and bool(_PROBABILITY.fullmatch(theirs.removesuffix(ours[2:])))
    return a.casefold() == b.casefold() or {a.casefold(), b.casefold()} == {"predict", "prediction"}


def _match_by_position(a: Predictions, b: Predictions) -> list[tuple[str, str]]:
    ours, theirs = _in_class_order(a), _in_class_order(b)
    if len(ours) == len(theirs):
        return list(zip(ours, theirs, strict=True))
    ours, theirs = [name for name in ours if name in a.scores], [name for name in theirs if name in b.scores]
    if {len(ours), len(theirs)} == {1, 2} and (a.label or b.label):
        return [(ours[-1], theirs[-1])]
    return list(zip(ours, theirs, strict=False))


def _in_class_order(table: Predictions) -> list[str]:
    """An array's classes ascend, as numbers or as text, so `p_1, p_0` lines up with it only once turned.

    Words but yes and no are left as they stand, since they may name the codes 0, 1... in any order.
    """
    classes = {
        name: float(found[1] or bool(found[2]))
        for name in table.scores
        if (found := _CLASS_NUMBER.search(name))
    }
    if (
        list(classes) == sorted(classes)
        or not shares_among({name: table.numbers[name] for name in classes})[1]
    ):
        return table.columns
    ascending = iter(sorted(classes, key=classes.__getitem__))
    return [next(ascending) if name in classes else name for name in table.columns]
