"""How far apart two tables of predictions are, row by row."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kit import numeric
from kit.cores import on_all_cores
from kit.diff.rows.alignment import align, as_text
from kit.diff.rows.labels import Labels, are_integers, choose_labels, has_floats, shared_codes
from kit.diff.verdict import Verdict
from kit.numeric import Array
from kit.tables.predictions import Predictions

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_BLOCK = 1 << 15  # rows measured at a time, so that the temporaries stay in the cache


class RowDiff:
    """`at` lists the differing rows among those on both sides, and the other arrays have an entry for each.

    `absolute`, `relative`, `ulps` and `needed` (the smallest tolerance that passes) are the row's largest.
    """

    def __init__(self, a: Predictions, b: Predictions, *, tol: float) -> None:
        self.a, self.b, self.tol = a, b, tol
        self.alignment = lined = align(a, b)
        self.compared = lined.rows
        self.only_a, self.only_b = a.rows - lined.rows, b.rows - lined.rows
        # Set by whoever has the models: for some of `at`, the first tree or -1. None without the data.
        self.first_trees: Callable[[Array], Array | None] = lambda rows: None
        self.numbers: dict[str, tuple[Array, Array]] = {}
        self.texts: dict[str, Labels] = {}
        self._label_column: Labels | None = None
        for name_a, name_b in lined.columns:
            self._take_column(name_a, name_b)
        differs = np.zeros(lined.rows, bool)
        for pair in [*self.numbers.values(), *((text.a, text.b) for text in self.texts.values())]:
            differs |= numeric.unequal(*pair)
        self.at = np.flatnonzero(differs)
        self.differing = len(self.at)
        scores = {name: pair for name, pair in self.numbers.items() if name not in self.texts}
        self.labels, self.labels_known = choose_labels(a, b, self._label_column, scores, self.at)
        self.flipped = self.labels.a != self.labels.b if self.labels else np.zeros(self.differing, bool)
        self._measure()
        self.label_flips = int(np.count_nonzero(self.flipped))
        self.beyond_tolerance = int(np.count_nonzero(self.needed > tol))
        self.max_abs = float(self.absolute.max(initial=0))
        self.max_rel = float(self.relative.max(initial=0))
        self.max_ulp = float(self.ulps.max(initial=0))
        self.one_sided = bool(self.only_a or self.only_b or lined.columns_only_a or lined.columns_only_b)
        failed = self.one_sided or self.label_flips or self.beyond_tolerance
        self.verdict: Verdict = "different" if failed else "close" if self.differing else "identical"

    def _take_column(self, name_a: str, name_b: str) -> None:
        a, b, lined = self.a, self.b, self.alignment
        column_a, column_b = a.column(name_a), b.column(name_b)
        is_number = name_a in a.numbers and name_b in b.numbers
        is_label = name_a == a.label or name_b == b.label
        alone = len(lined.columns) == 1
        if alone and not (is_number and has_floats(column_a, column_b)):
            is_label = True
        if is_label or not is_number:
            self.texts[name_a] = shared_codes(column_a, column_b, lined.index_a, lined.index_b)
            self._label_column = self.texts[name_a] if is_label else self._label_column
        if is_number and (alone or not is_label):
            values_a, values_b = _signed(column_a[lined.index_a]), _signed(column_b[lined.index_b])
            self.numbers[name_a] = (
                _undo_printing(values_a, values_b) if a.from_text else values_a,
                _undo_printing(values_b, values_a) if b.from_text else values_b,
            )

    def _measure(self) -> None:
        self.absolute, self.relative, self.ulps, self.needed = np.zeros((4, self.differing))
        columns = self.numbers.values() if self.differing else ()
        floors = [min(1.0, numeric.largest_finite(a, b)) for a, b in columns]

        def measure(block: slice) -> None:
            rows = block if self.differing == self.compared else self.at[block]
            for (a, b), floor in zip(columns, floors, strict=True):
                x, y = a[rows], b[rows]
                gap, size = numeric.absolute_gap(x, y), numeric.magnitude(x, y)
                for largest, values in (
                    (self.absolute, gap),
                    (self.relative, numeric.scaled(gap, size)),
                    (self.ulps, numeric.ulp_gap(x, y)),
                    (self.needed, numeric.scaled(gap, np.maximum(size, floor))),
                ):
                    np.maximum(largest[block], values, out=largest[block])

        blocks = [slice(start, start + _BLOCK) for start in range(0, self.differing, _BLOCK)]
        on_all_cores(measure, blocks)
        for a, b in self._exact_columns():
            self.needed[numeric.unequal(a[self.at], b[self.at])] = np.inf

    def _exact_columns(self) -> Iterator[tuple[Array, Array]]:
        """Text, and integers among named or other columns: no id, item or class is near another."""
        guessed = self.labels is None or self.labels.inferred
        yield from (
            (text.a, text.b) for text in self.texts.values() if guessed or text is not self._label_column
        )
        integers = [pair for pair in self.numbers.values() if are_integers(*pair)]
        columns = len(self.alignment.columns)
        if columns > 1 and (len(integers) < columns or self.a.named or self.b.named):
            yield from integers

    @property
    def passing_tolerance(self) -> float | None:
        """The smallest tolerance that would make the rows `close`, or None where none would."""
        needed = float(self.needed.max(initial=0))
        return None if self.one_sided or self.label_flips or needed == np.inf else needed

    @cached_property
    def nonfinite(self) -> dict[str, int]:
        """How many cells of each side are NaN or infinite, and in how many rows the sides differ by one."""
        counts = dict.fromkeys(("nan_a", "nan_b", "inf_a", "inf_b"), 0)
        for pair in self.numbers.values():
            for side, values in zip("ab", pair, strict=True):
                odd = values[~np.isfinite(values)]
                counts[f"nan_{side}"] += int(np.isnan(odd).sum())
                counts[f"inf_{side}"] += int(np.isinf(odd).sum())
        return counts | {"rows_differing": int(np.isinf(self.absolute).sum())}

    @cached_property
    def flips(self) -> list[tuple[str | None, str | None, int]]:
        """A's label, B's label and how many rows flip that way, commonest first."""
        if not self.labels:
            return []
        width = len(self.labels.names) + 1
        ways = (self.labels.a[self.flipped].astype(np.int64) + 1) * width + self.labels.b[self.flipped] + 1
        found = sorted(zip(*np.unique(ways, return_counts=True), strict=True), key=lambda way: -way[1])
        return [
            (self.labels.name(way // width - 1), self.labels.name(way % width - 1), int(n))
            for way, n in found
        ]

    def worst(self, most: int) -> Array:
        """Indices into `at` of the rows that differ most, worst first, and the earlier row on a tie."""
        # The cut of some rows is no higher than that of all.
        some = self.absolute[:: max(1, self.differing // (1000 * most))]
        cut = np.partition(some, -most)[-most] if most < len(some) else 0
        candidates = np.flatnonzero(self.absolute >= cut)
        return candidates[np.argsort(-self.absolute[candidates], kind="stable")[:most]]

    def to_table(self, *, picked: Array | slice = slice(None), trace: bool = True) -> pa.Table:
        """The differing rows, or those `picked` by index into `at`, each with its most differing cell."""
        from kit.diff.rows.table import row_table

        return row_table(self, picked, trace)

    def to_frame(self) -> pd.DataFrame:
        """Every differing row, with the first tree that gives it another value where that can be traced."""
        frame = self.to_table().to_pandas()
        return frame.astype({"first_tree": "Int32"})


def _signed(values: Array) -> Array:
    return values.astype(np.int8) if values.dtype == bool else values


def _undo_printing(parsed: Array, other: Array) -> Array:
    """A parsed number that is the shortest decimal of the other side's float32 stands for that float32."""
    if other.dtype != np.float32 or parsed.dtype == np.float32:
        return parsed
    from kit.arrow import to_numpy

    with np.errstate(over="ignore"):
        narrowed = parsed.astype(np.float32)
    is_shortest = ~numeric.unequal(to_numpy(as_text(narrowed).cast("float64")), parsed)
    return narrowed if is_shortest.all() else np.where(is_shortest & (narrowed == other), narrowed, parsed)
