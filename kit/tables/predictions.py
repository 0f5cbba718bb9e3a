"""A table of predictions, whoever made it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from kit.numeric import Array

if TYPE_CHECKING:
    import pyarrow as pa

PREDICTED_NAMES = (
    "predict",
    "prediction",
    "predicted",
    "pred",
    "y_pred",
    "predicted_label",
    "predicted_class",
)
LABEL_NAMES = (*PREDICTED_NAMES, "label", "class")
INDEX = "Unnamed: 0"  # the column that holds a saved index, whatever the file calls it
_SUM_SLACK = 1e-3  # probabilities are often saved with few digits


@dataclass(frozen=True, eq=False)
class Predictions:
    rows: int
    numbers: dict[str, Array]  # in their own precision, in the table's order
    texts: dict[str, pa.Array] = field(default_factory=dict)  # strings, or a dictionary of strings
    label: str | None = None  # the column of either kind that holds the predicted class
    keys: pa.Array | None = None  # what rows are matched by; in neither of the above
    key_name: str | None = None
    named: bool = True  # False where the columns have only positions, which serve as their names
    from_text: bool = False  # the numbers were parsed, so a float32 may stand as its shortest decimal
    indexed: bool = False  # it was saved with an index, if only one that counts the rows
    regression: bool = False  # known from a model, whatever the columns are called

    @property
    def columns(self) -> list[str]:
        return [*self.texts, *self.numbers]

    def column(self, name: str) -> Array | pa.Array:
        return self.texts[name] if name in self.texts else self.numbers[name]

    @property
    def scores(self) -> list[str]:
        """The columns of numbers but for the label. One probability on its own is the last class's."""
        return [name for name in self.numbers if name != self.label]


def shares_among(columns: Mapping[str, Array]) -> tuple[list[str], bool]:
    """The columns that lie from 0 to 1, and whether they are several that sum to 1. Some rows tell."""
    samples = {name: values[:: max(len(values) // 1000, 1)] for name, values in columns.items()}
    shares = [name for name, values in samples.items() if not ((values < 0) | (values > 1)).any()]
    total = np.sum([samples[name] for name in shares], axis=0)
    return shares, len(shares) > 1 and not (np.abs(total - 1) > _SUM_SLACK).any()
