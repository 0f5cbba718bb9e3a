"""A table of predictions, whoever made it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kit.numeric import Array

if TYPE_CHECKING:
    import pyarrow as pa

LABEL_NAMES = ("predict", "prediction", "predicted", "pred", "y_pred", "label", "class")
INDEX = "Unnamed: 0"  # the column that holds a saved index, whatever the file calls it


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

    @property
    def columns(self) -> list[str]:
        return [*self.texts, *self.numbers]

    def column(self, name: str) -> Array | pa.Array:
        return self.texts[name] if name in self.texts else self.numbers[name]

    @property
    def scores(self) -> list[str]:
        """The columns of numbers but for the label. One probability on its own is the last class's."""
        return [name for name in self.numbers if name != self.label]
