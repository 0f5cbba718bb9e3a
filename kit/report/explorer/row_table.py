"""All differing rows as a table: sorted by a click on a title, a page at a time."""

from __future__ import annotations

from functools import cached_property, partial

import ipywidgets as widgets
import numpy as np
from markupsafe import Markup

from kit.numeric import Array
from kit.report.explorer.controls import Clickable, Spot, toolbar
from kit.report.explorer.markup import note, tag
from kit.report.explorer.view import WIDTH, View
from kit.report.tables import ROW_TITLES, row_cells, shown_rows
from kit.text import count, shortened

PAGE = 12
_LINE = 24  # pixels
_CHARACTER = 7.7  # pixels that a digit takes at most


class RowTable(widgets.VBox):  # type: ignore[misc]
    def __init__(self, view: View) -> None:
        assert view.pair.rows is not None
        self._view, self._rows, guard = view, view.pair.rows, view.guard
        self._sorted_by, self._descending = "abs", True
        self._traced = False
        with guard.showing_errors():  # the rows can be listed even if they cannot be traced
            self._traced = self._rows.first_trees(self._rows.at[:1]) is not None
        rows = self._rows
        self._measures = {
            "abs": rows.absolute,
            "ulp": rows.ulps,
            "tolerance": rows.needed,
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
        self._ranking = Ranking(self._keys())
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
        wanted = int(self.find.value) if self.find.value.isdecimal() else -1
        found = np.flatnonzero(self._row_numbers[self._listed] == wanted)
        if len(found):
            self.page.value = self._ranking.place(found[0]) // PAGE + 1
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
        picked = self._listed[self._ranking.between(start, start + PAGE)]
        rows = shown_rows(self._rows, self._view.privacy, picked=picked, trace=self._traced).to_pylist()
        cells = {
            name: [shortened(text, 24) for text in texts]
            for name, texts in row_cells(self._rows, rows).items()
        }
        # No prediction is cut short: the two may differ in their last digits alone.
        lengths = {
            name: max(len(ROW_TITLES[name]) + 2, *map(len, texts)) + 1 for name, texts in cells.items()
        }
        unit = max(_CHARACTER, WIDTH / max(1, sum(lengths.values())))
        widths = {name: int(length * unit) for name, length in lengths.items()}
        titles, spots = self._titles(widths)
        lines, trees = [titles], self._view.pair.trees
        followable = trees and len(trees.kind_by_tree)
        for at, (index, row) in enumerate(zip(picked.tolist(), rows, strict=True)):
            marks = ".flipped" * row["flipped"] + ".found" * (str(row["row"]) == self.find.value)
            texts = (tag(f"span.{name}-cell", column[at]) for name, column in cells.items())
            lines.append(tag(f"div.line{marks}", *texts))
            if followable:
                area = 0, (at + 1) * _LINE, WIDTH, _LINE
                spots.append(Spot(area, f"Follow row {row['row']}", partial(self._view.open_row, index)))
        columns = " ".join(f"{width}px" for width in widths.values())
        self.table.show(
            tag(
                "div.followable" if followable else "div",
                *lines,
                style=f"--columns:{columns};--line:{_LINE}px",
            ),
            spots,
        )
        self.position.value = f"of {self.page.max:,} ({count(len(self._listed), 'row')})"
        self.previous.disabled, self.next.disabled = self.page.value == 1, self.page.value == self.page.max

    def _titles(self, widths: dict[str, int]) -> tuple[Markup, list[Spot]]:
        titles, spots, left = [], [], 0
        for name, width in widths.items():
            title = ROW_TITLES[name]
            if name in ("row", "first_tree", *self._measures):
                spots.append(Spot((left, 0, width, _LINE), f"Sort by {title}", partial(self._sort, name)))
                title += " ↕" if name != self._sorted_by else " ▼" if self._descending else " ▲"
            titles.append(tag("span", title))
            left += width
        return tag("div.line.titles", *titles), spots


class Ranking:
    """Parts of `argsort(keys, kind="stable")`, which is many times slower than sorting the values alone."""

    def __init__(self, keys: Array) -> None:
        self._keys, self._ordered = keys, np.sort(keys)

    def between(self, start: int, stop: int) -> Array:
        page = self._ordered[start:stop]
        if not len(page):
            return np.zeros(0, np.intp)
        near = np.flatnonzero((self._keys >= page[0]) & (self._keys <= page[-1]))
        before = np.searchsorted(self._ordered, page[0])
        return near[np.argsort(self._keys[near], kind="stable")][start - before : stop - before]

    def place(self, index: int) -> int:
        key = self._keys[index]
        return int(np.searchsorted(self._ordered, key) + np.count_nonzero(self._keys[:index] == key))
