"""What a view says of all differing rows together."""

from __future__ import annotations

from typing import Any

from kit.diff.rows.row_diff import RowDiff
from kit.numeric import rounded_up
from kit.report import histograms, wording
from kit.report.privacy import Privacy


class RowFigures:
    def __init__(self, rows: RowDiff, privacy: Privacy, *, most_flips: int) -> None:
        self._privacy = privacy
        self.remarks = list(wording.row_remarks(rows, privacy))
        self.flips = [
            (privacy.label(a) or "(none)", privacy.label(b) or "(none)", total)
            for a, b, total in rows.flips[:most_flips]
        ]
        self.other_flips = sum(total for *_, total in rows.flips[most_flips:])
        passing = rows.passing_tolerance
        lowest = (
            "No tolerance lets all rows pass" if passing is None else f"All pass from {self._shown(passing)}"
        )
        self.passing = f"{lowest}. The verdict stays that of the tolerance {rows.tol:g}."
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
