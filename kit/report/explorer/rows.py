"""Row by row: how large the differences are, which labels flip, and what a tolerance would let pass."""

from __future__ import annotations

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

_MOST_FLIPS = 200


class RowsPanel(widgets.VBox):  # type: ignore[misc]
    def __init__(self, view: View) -> None:
        assert view.pair.rows is not None
        self._rows = rows = view.pair.rows
        self._figures = RowFigures(rows, view.privacy, most_flips=_MOST_FLIPS)
        remarks = (
            [] if rows.differing else [f"No row differs among the {rows.compared:,} that both sides have."]
        )
        super().__init__([widgets.HTML(joined(tag("p", line) for line in remarks + self._figures.remarks))])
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

    def _flips(self) -> Markup:
        flips, others = self._figures.flips, self._figures.other_flips
        if not flips:
            return Markup()
        colour = VERDICT_COLOURS["different"]
        lines = [[a, b, f"{rows:,}", bar(rows / flips[0][2], colour)] for a, b, rows in flips]
        lines += [["all others", "", f"{others:,}", ""]] if others else []
        titles = [joined([letter("A"), "says"]), joined([letter("B"), "says"]), "rows", ""]
        return joined([tag("h4", "Label flips by class"), tag("div.scroll.short", table(titles, lines))])

    def _count(self) -> None:
        rows, beyond = self._rows, self._beyond[self.tolerance.value]
        figures = {
            "equal": rows.compared - rows.differing,
            "within the tolerance": rows.differing - beyond,
            "beyond it": beyond,
        } | ({"with a flipped label": rows.label_flips} if rows.labels else {})
        counts = (tag("span", tag("b", f"{number:,}"), f" {what}") for what, number in figures.items())
        self.counts.value = joined([tag("p.counts", *counts), note(self._figures.passing)])
        if self.listing.value == "beyond the tolerance":
            self._list()

    def _list(self) -> None:
        wanted = {
            "all that differ": np.ones(self._rows.differing, bool),
            "beyond the tolerance": self._rows.needed > self.tolerance.value,
            "flipped labels": self._rows.flipped,
        }
        self.table.show(np.flatnonzero(wanted[self.listing.value]))
