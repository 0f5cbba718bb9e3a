"""Which class each side gives each row."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kit.diff.rows.alignment import as_text
from kit.numeric import Array, are_whole, unequal
from kit.tables.predictions import PREDICTED_NAMES, Predictions, shares_among

if TYPE_CHECKING:
    import pyarrow as pa

Columns = dict[str, tuple[Array, Array]]  # of both sides, row for row


@dataclass(frozen=True, eq=False)
class Labels:
    """Two columns as codes into one list of names. A missing entry has the code -1."""

    names: list[str]
    a: Array
    b: Array
    inferred: str | None = None  # the rule by which they were taken from probabilities

    @property
    def flips(self) -> int:
        return int(np.count_nonzero(self.a != self.b))

    def name(self, code: int) -> str | None:
        return self.names[code] if code >= 0 else None


def shared_codes(
    a: pa.Array | Array, b: pa.Array | Array, index_a: Array | slice, index_b: Array | slice
) -> Labels:
    names: dict[str, int] = {}
    return Labels(a=_codes(a, names)[index_a], b=_codes(b, names)[index_b], names=list(names))


def _codes(column: pa.Array | Array, names: dict[str, int]) -> Array:
    import pyarrow as pa

    from kit.arrow import from_numpy, to_numpy

    if isinstance(column, np.ndarray):
        column = from_numpy(column + 0.0 if column.dtype.kind == "f" else column)  # -0.0 becomes 0.0
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    words = encoded.dictionary
    words = (words if pa.types.is_string(words.type) else as_text(words)).to_pylist()
    shared = np.array([-1 if word is None else names.setdefault(word, len(names)) for word in [*words, None]])
    indices = to_numpy(encoded.indices)
    if encoded.null_count:
        indices = np.nan_to_num(indices, nan=-1).astype(np.intp)
    return shared.astype(np.int32)[indices]


def choose_labels(
    a: Predictions, b: Predictions, column: Labels | None, scores: Columns, at: Array
) -> tuple[Labels | None, bool]:
    """The labels of the rows `at`, and whether they are sure to show every flip."""
    given = column and Labels(column.names, column.a[at], column.b[at])
    if given and (
        not len(at) or any(str(side.label).strip().casefold() in PREDICTED_NAMES for side in (a, b))
    ):
        return given, True
    # Under any other name, the column may as well hold ids or the truth, so the worse reading counts.
    inferred = None if is_regression(a) or is_regression(b) else _inferred(scores, at)
    # And whole numbers beside the probabilities may be the labels.
    whole = [pair for pair in scores.values() if all(map(are_whole, pair))]
    known = bool(inferred) and (len(whole) == len(scores) or not _any_differ(whole))
    if given and given.flips and given.flips >= (inferred.flips if inferred else 0):
        return given, known or not _any_differ(scores.values())
    return inferred, known


def _inferred(scores: Columns, at: Array) -> Labels | None:
    if not (names := _probability_columns(scores, at)):
        return None
    a, b = (likeliest([scores[name][side][at] for name in names]) for side in (0, 1))
    rule = "the largest in each row" if len(names) > 1 else "a cut at 0.5"
    return Labels(names if len(names) > 1 else ["0", "1"], a, b, inferred=rule)


def _any_differ(columns: Iterable[tuple[Array, Array]]) -> bool:
    return any(unequal(*pair).any() for pair in columns)


def is_regression(predictions: Predictions) -> bool:
    """The kit and H2O both call a regression's numbers `predict`."""
    by_name = predictions.label is None and not {"predict", "predict_0"}.isdisjoint(predictions.numbers)
    return by_name or predictions.regression


def has_floats(a: Array, b: Array) -> bool:
    return "f" in (a.dtype.kind, b.dtype.kind)


def are_integers(a: Array, b: Array) -> bool:
    """A missing value turns a column of integers into floats."""
    return all(each.dtype.kind != "f" or (are_whole(each) and np.isnan(each).any()) for each in (a, b))


def _probability_columns(numbers: Columns, at: Array) -> list[str]:
    """The columns that labels follow from: those that sum to 1, or the one that differs."""
    floats = {name: pair for name, pair in numbers.items() if has_floats(*pair)}
    for side in (0, 1):
        shares, sum_to_one = shares_among({name: pair[side] for name, pair in floats.items()})
        if sum_to_one:
            return shares
        moved = [name for name, (a, b) in floats.items() if len(floats) == 1 or unequal(a[at], b[at]).any()]
        if len(moved) == 1 and moved[0] in shares:
            return moved
    return []


def likeliest(columns: list[Array]) -> Array:
    """The index of each row's largest probability, the first on a tie; for one column, whether over 0.5."""
    if len(columns) == 1:
        return (columns[0] > 0.5).astype(np.int32)
    best, index = columns[0], np.zeros(len(columns[0]), np.int32)
    for position, column in enumerate(columns[1:], 1):
        index = np.maximum(index, (column > best) * np.int32(position))
        best = np.maximum(best, column)
    return index
