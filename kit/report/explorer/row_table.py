"""All differing rows as a table: sorted by a click on a title, a page at a time."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any

import ipywidgets as widgets
import numpy as np

from kit.numeric import Array
from kit.report.document import shown_rows
from kit.report.explorer.controls import Clickable, Spot, toolbar
from kit.report.explorer.markup import note, tag
from kit.report.explorer.view import WIDTH, View
from kit.report.wording import number
from kit.text import count, shortened

PAGE = 12
_LINE = 24  # pixels
# Each column's title and its share of the width.
_COLUMNS = {
    "row": ("row", 7),
    "key": ("key", 11),
    "column": ("column", 9),
    "a": ("A", 16),
    "b": ("B", 16),
    "label_a": ("label A", 8),
    "label_b": ("label B", 8),
    "abs": ("gap", 8),
    "rel": ("relative", 10),
    "ulp": ("ULP", 10),
    "tolerance": ("passes at", 11),
    "first_tree": ("first tree", 11),
}


class RowTable(widgets.VBox):  # type: ignore[misc]
    def __init__(self, view: View) -> None:
        assert view.pair.rows is not None
        self._view, self._rows, guard = view, view.pair.rows, view.guard
        self._listed = np.arange(self._rows.differing)
        self._sorted_by, self._descending = "abs", True
        self._traced = False
        with guard.showing_errors():  # the rows can be listed even if they cannot be traced
            self._traced = self._rows.first_trees(self._rows.at[:1]) is not None
        self._measures = {"abs": self._rows.absolute}
        if not view.privacy.redact:
            self._measures |= {
                "rel": self._rows.relative,
                "ulp": self._rows.ulps,
                "tolerance": self._rows.needed,
            }
        self.page = guard.watch(widgets.BoundedIntText(1, min=1, description="Page"), self._draw)
        self.previous = guard.button("◀", partial(self._turn, -1))
        self.next = guard.button("▶", partial(self._turn, 1))
        self.find = guard.watch(widgets.Text(description="Find row", continuous_update=False), self._find)
        self.position, self.table = widgets.HTML(), Clickable(guard)
        hint = "Click a row to see its two paths in the tree where they part."
        if not self._traced:
            hint = view.untraced("trace them to their trees") if view.pair.trees else ""
        paging = toolbar(self.previous, self.page, self.next, self.position, self.find)
        super().__init__([paging, self.table, widgets.HTML(note(hint))])

    def show(self, listed: Array) -> None:
        """List these of the differing rows, from the first page."""
        self._listed, self.page.value = listed, 1
        self.page.max = max(1, -(-len(listed) // PAGE))
        self._draw()

    def _turn(self, pages: int) -> None:
        self.page.value += pages
        self._draw()

    def _sort(self, column: str) -> None:
        self._descending = not self._descending if column == self._sorted_by else column in self._measures
        self._sorted_by = column
        self.show(self._listed)

    def _find(self) -> None:
        found = np.flatnonzero(
            self._row_numbers[self._listed] == int(self.find.value) if self.find.value.isdecimal() else []
        )
        if len(found):
            keys, at = self._keys(), found[0]
            self.page.value = int((keys < keys[at]).sum() + (keys[:at] == keys[at]).sum()) // PAGE + 1
        self._draw()
        if self.find.value and not len(found):
            self.position.value = tag("b", f"No row {self.find.value} is among those listed")

    @cached_property
    def _row_numbers(self) -> Array:
        index_a = self._rows.alignment.index_a
        return self._rows.at if isinstance(index_a, slice) else index_a[self._rows.at]

    @cached_property
    def _first_trees(self) -> Array:
        first = self._rows.first_trees(self._rows.at)
        assert first is not None
        return np.where(first < 0, np.inf, first)

    def _keys(self) -> Array:
        if self._sorted_by == "first_tree":
            keys = self._first_trees[self._listed]
        else:
            keys = self._measures.get(self._sorted_by, self._row_numbers)[self._listed]
        return -keys if self._descending else keys

    def _draw(self) -> None:
        start = (self.page.value - 1) * PAGE
        self.picked = self._listed[ranked(self._keys(), start, start + PAGE)]
        rows = shown_rows(self._rows, self.picked, self._view.privacy, trace=self._traced)
        hidden = ("key", "a", "b", "label_a", "label_b") if self._view.privacy.redact else ()
        names = [
            name for name in _COLUMNS if name not in hidden and any(row.get(name) is not None for row in rows)
        ]
        unit = WIDTH / max(1, sum(_COLUMNS[name][1] for name in names))
        widths = [int(_COLUMNS[name][1] * unit) for name in names]
        titles, spots = [], []
        for at, name in enumerate(names):
            title = _COLUMNS[name][0]
            if name in ("row", "first_tree", *self._measures):
                spots.append(
                    Spot(
                        (sum(widths[:at]), 0, widths[at], _LINE),
                        f"Sort by {title}",
                        partial(self._sort, name),
                    )
                )
                title += " ↕" if name != self._sorted_by else " ▼" if self._descending else " ▲"
            titles.append(tag("span", title))
        lines = [tag("div.line.titles", *titles)]
        for y, (index, row) in enumerate(zip(self.picked.tolist(), rows, strict=True), 1):
            marks = ".flipped" * row["flipped"] + ".found" * (str(row["row"]) == self.find.value)
            lines.append(
                tag(
                    f"div.line{marks}",
                    *(tag(f"span.{name}-cell", self._cell(name, row[name])) for name in names),
                )
            )
            if self._view.pair.trees and len(self._view.pair.trees.kind_by_tree):
                spots.append(
                    Spot(
                        (0, y * _LINE, WIDTH, _LINE),
                        f"Follow row {row['row']}",
                        partial(self._view.open_row, index),
                    )
                )
        columns = " ".join(f"{width}px" for width in widths)
        self.table.show(tag("div", *lines, style=f"--columns:{columns};--line:{_LINE}px"), spots)
        self.position.value = f"of {self.page.max:,} ({count(len(self._listed), 'row')})"
        self.previous.disabled, self.next.disabled = self.page.value == 1, self.page.value == self.page.max

    def _cell(self, name: str, value: Any) -> str:
        if isinstance(value, float) and name in ("a", "b"):
            single = all(
                values.dtype == np.float32 for pair in self._rows.numbers.values() for values in pair
            )
            return str(np.float32(value) if single else value)
        if name in ("abs", "rel", "ulp", "tolerance"):
            return number(value)
        return "" if value is None else shortened(str(value), 24)


def ranked(keys: Array, start: int, stop: int) -> Array:
    """`argsort(keys, kind="stable")[start:stop]`, but faster: sorting values alone is vectorised."""
    stop = min(stop, len(keys))
    if start >= stop:
        return np.zeros(0, np.intp)
    low, high = np.sort(keys)[[start, stop - 1]]
    between, before = np.flatnonzero((keys >= low) & (keys <= high)), int((keys < low).sum())
    return between[np.argsort(keys[between], kind="stable")][start - before : stop - before]
