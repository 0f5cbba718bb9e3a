"""Row by row: how large the differences are, which labels flip, and what a tolerance would let pass."""

from __future__ import annotations

from collections.abc import Iterator

import ipywidgets as widgets
import numpy as np
from markupsafe import Markup

from kit.report.explorer import plots
from kit.report.explorer.controls import toolbar
from kit.report.explorer.markup import bar, joined, letter, note, table, tag
from kit.report.explorer.row_table import RowTable
from kit.report.explorer.view import View
from kit.report.palette import VERDICT_COLOURS
from kit.report.row_figures import RowFigures
from kit.text import count

_MOST_FLIPS = 200


class RowsPanel(widgets.VBox):  # type: ignore[misc]
    def __init__(self, view: View) -> None:
        assert view.pair.rows is not None
        self._rows = rows = view.pair.rows
        self._privacy, self._figures = view.privacy, RowFigures(rows, view.privacy)
        super().__init__([widgets.HTML(joined(tag("p", line) for line in self._remarks()))])
        if not rows.differing:
            return
        # Labels and texts have no gap, so without numbers every tolerance gives one count.
        scale = self._figures.tolerance or {"steps": [rows.tol], "beyond": [rows.beyond_tolerance]}
        self._beyond = dict(zip(scale["steps"], scale["beyond"], strict=True))
        self.tolerance = widgets.SelectionSlider(
            options=[(f"{step:g}", step) for step in self._beyond], value=rows.tol, description="Tolerance"
        )
        self.listing = widgets.Dropdown(
            options=["all that differ", "beyond the tolerance", *(["flipped labels"] if rows.labels else [])],
            description="List",
        )
        view.guard.watch(self.tolerance, self._count)
        view.guard.watch(self.listing, self._list)
        self.counts, self.table = widgets.HTML(), RowTable(view)
        self.children += (
            widgets.HTML(
                joined([plots.histograms(self._figures.histograms) if rows.numbers else "", self._flips()])
            ),
            toolbar(self.tolerance, self.listing),
            self.counts,
            self.table,
        )
        self._count()
        self._list()

    def _remarks(self) -> Iterator[str]:
        rows = self._rows
        if not rows.differing:
            yield f"No row differs among the {rows.compared:,} that both sides have."
        yield from self._figures.one_sided
        if any(rows.nonfinite.values()):
            yield "NaN: {nan_a:,} in A, {nan_b:,} in B. Infinite: {inf_a:,} in A, {inf_b:,} in B.".format(
                **rows.nonfinite
            )

    def _flips(self) -> Markup:
        flips = self._rows.flips
        if not flips:
            return Markup()
        lines = (
            [
                *("(none)" if label is None else self._privacy.label(label) for label in labels),
                f"{rows:,}",
                bar(rows / flips[0][2], VERDICT_COLOURS["different"]),
            ]
            for *labels, rows in flips[:_MOST_FLIPS]
        )
        rest = note(f"and {count(len(flips) - _MOST_FLIPS, 'rarer way')}") if len(flips) > _MOST_FLIPS else ""
        titles = [joined([letter("A"), "says"]), joined([letter("B"), "says"]), "rows", ""]
        return joined(
            [tag("h4", "Label flips by class"), tag("div.scroll.short", table(titles, lines), rest)]
        )

    def _count(self) -> None:
        rows, beyond = self._rows, self._beyond[self.tolerance.value]
        figures = {
            "equal": rows.compared - rows.differing,
            "within the tolerance": rows.differing - beyond,
            "beyond it": beyond,
        } | ({"with a flipped label": rows.label_flips} if rows.labels else {})
        passing = self._figures.passing
        remark = "No tolerance lets all rows pass." if passing is None else f"All rows pass from {passing!r}."
        self.counts.value = joined(
            [
                tag(
                    "p.counts", *(tag("span", tag("b", f"{n:,}"), f" {what}") for what, n in figures.items())
                ),
                note(f"{remark} The verdict stays that of the tolerance {rows.tol:g}."),
            ]
        )
        if self.listing.value == "beyond the tolerance":
            self._list()

    def _list(self) -> None:
        wanted = {
            "all that differ": np.ones(self._rows.differing, bool),
            "beyond the tolerance": self._rows.needed > self.tolerance.value,
            "flipped labels": self._rows.flipped,
        }
        self.table.show(np.flatnonzero(wanted[self.listing.value]))
