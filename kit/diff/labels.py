"""Which class each side gives each row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kit.diff.alignment import as_text
from kit.numeric import Array
from kit.tables.predictions import Predictions

if TYPE_CHECKING:
    import pyarrow as pa

_SUM_SLACK = 1e-3  # probabilities are often saved with few digits


@dataclass(frozen=True, eq=False)
class Labels:
    """Two columns as codes into one list of names. A missing entry has the code -1."""

    names: list[str]
    a: Array
    b: Array
    inferred: bool = False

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

    column = from_numpy(column) if isinstance(column, np.ndarray) else column
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    words = encoded.dictionary
    words = (words if pa.types.is_string(words.type) else as_text(words)).to_pylist()
    shared = np.array([-1 if word is None else names.setdefault(word, len(names)) for word in [*words, None]])
    indices = to_numpy(encoded.indices)
    if encoded.null_count:
        indices = np.nan_to_num(indices, nan=-1).astype(np.intp)
    return shared.astype(np.int32)[indices]


def is_regression(predictions: Predictions) -> bool:
    """The kit and H2O both call a regression's numbers `predict`."""
    return predictions.label is None and not {"predict", "predict_0"}.isdisjoint(predictions.numbers)


def looks_like_probabilities(columns: list[Array]) -> bool:
    """Whether a table with no label column has labels all the same. A spread of rows tells."""
    step = max(len(columns[0]) // 1000, 1)
    sample = np.column_stack([column[::step] for column in columns])
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not len(sample) or sample.min() < 0 or sample.max() > 1:
        return False
    return len(columns) == 1 or bool((np.abs(sample.sum(axis=1) - 1) < _SUM_SLACK).all())


def likeliest(columns: list[Array]) -> Array:
    """The index of each row's largest probability, the first on a tie; for one column, whether over 0.5."""
    if len(columns) == 1:
        return (columns[0] > 0.5).astype(np.int32)
    best, index = columns[0], np.zeros(len(columns[0]), np.int32)
    for position, column in enumerate(columns[1:], 1):
        index = np.maximum(index, (column > best) * np.int32(position))
        best = np.maximum(best, column)
    return index
