"""Settings, data fingerprints, environment and importances, side by side."""

from __future__ import annotations

import math

import ipywidgets as widgets
from markupsafe import Markup

from kit.report import wording
from kit.report.explorer.markup import bar, joined, letter, note, table, tag
from kit.report.explorer.view import View
from kit.report.palette import SIDE_COLOURS
from kit.report.settings import importances, settings


class SettingsPanel(widgets.VBox):  # type: ignore[misc]
    def __init__(self, view: View) -> None:
        self._pair, self._privacy = view.pair, view.privacy
        self.only_differences = widgets.Checkbox(True, description="Differences only", indent=False)
        self.facts, self.importances = widgets.HTML(), widgets.HTML()
        super().__init__([view.guard.watch(self.only_differences, self._draw), self.facts, self.importances])
        self._draw()

    def _draw(self) -> None:
        self.facts.value, self.importances.value = self._facts(), self._importances()

    def _facts(self) -> Markup:
        facts = self._pair.facts
        if not facts:
            return note("Settings, data and environment are known only where both sides are stored runs.")
        shown = settings(self._pair, self._privacy, only_differing=self.only_differences.value)
        lines = []
        for each in shown:
            element = "mark" if each.state == "differs" else "span"
            lines.append([each.section, each.name, tag(element, each.a), tag(element, each.b)])
        states = [fact.state for fact in facts]
        tally = (
            f"{states.count('differs'):,} differing, {states.count('same'):,} equal, and "
            f"{states.count('unknown'):,} unknown on a side, which never counts as equal."
        )
        listing = table(["", "", letter("A"), letter("B")], lines) if shown else ""
        return joined([tag("h4", "Settings, data and environment"), listing, note(tally)])

    def _importances(self) -> Markup:
        everything = importances(self._pair, self._privacy)
        if not everything:
            return Markup()
        sizes = [
            abs(value) for _, *values in everything for value in values if value and math.isfinite(value)
        ]
        largest = max(sizes, default=1)

        def cell(value: float | None, colour: str) -> Markup:
            share = abs(value) / largest if value and math.isfinite(value) else 0
            return joined([bar(share, colour), wording.number(value, digits=9)])

        lines = [
            [name, *map(cell, (a, b), SIDE_COLOURS.values())]
            for name, a, b in everything
            if a != b or not self.only_differences.value
        ]
        listing = tag("div.scroll", table(["feature", letter("A"), letter("B")], lines))
        title = tag("h4", "Importances, which do not affect predictions")
        return joined([title, listing if lines else note("They are equal.")])
