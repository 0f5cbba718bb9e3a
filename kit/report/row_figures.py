"""What a view says of all differing rows together."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from kit.diff.rows import RowDiff
from kit.report import histograms
from kit.report.privacy import Privacy, rounded_up
from kit.text import count, listed

_MOST_FLIPS = 8


class RowFigures:
    def __init__(self, rows: RowDiff, privacy: Privacy) -> None:
        self._rows, self._privacy = rows, privacy
        self.one_sided = list(self._one_sided())
        self.flips = [(privacy.label(a), privacy.label(b), total) for a, b, total in rows.flips[:_MOST_FLIPS]]
        self.other_flips = sum(total for *_, total in rows.flips[_MOST_FLIPS:])
        self.passing = rows.passing_tolerance and self._shown(rows.passing_tolerance)
        self.histograms: dict[str, list[histograms.Bin]] = {}
        self.tolerance: dict[str, Any] | None = None
        if rows.numbers and rows.differing:
            self.histograms = {
                "Rows by absolute gap, from this value up": histograms.absolute_histogram(rows),
                "Rows by gap in ULP (steps between floats)": histograms.ulp_histogram(rows),
            }
            steps = sorted({rows.tol, *map(self._shown, histograms.tolerance_steps(rows))})
            beyond = histograms.beyond(rows, steps)
            self.tolerance = {"steps": steps, "beyond": beyond, "start": steps.index(rows.tol)}

    def _shown(self, tolerance: float) -> float:
        return self._privacy.ratio(rounded_up(tolerance, digits=2))

    def _one_sided(self) -> Iterator[str]:
        rows, lined = self._rows, self._rows.alignment
        sides = ("A", rows.only_a, lined.columns_only_a), ("B", rows.only_b, lined.columns_only_b)
        for letter, extra, names in sides:
            if extra:
                yield f"Only in {letter}: {count(extra, 'row')}."
            if names:
                shown = listed(map(self._privacy.column, names))
                yield f"Only in {letter}: {count(len(names), 'column')}, {shown}."
