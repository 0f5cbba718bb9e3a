"""The row whose paths the diagram shows."""

from __future__ import annotations

from collections.abc import Callable

import ipywidgets as widgets
import numpy as np
from markupsafe import Markup

from kit.diff.tracing.tracer import RowTrace
from kit.report import wording
from kit.report.explorer.controls import toolbar
from kit.report.explorer.markup import joined, letter, note, table, tag
from kit.report.explorer.view import View
from kit.report.tables import shown_rows


class FollowedRow(widgets.VBox):  # type: ignore[misc]
    def __init__(self, view: View, index: int, forget: Callable[[], None]) -> None:
        rows, tracer = view.pair.rows, view.pair.tracer
        assert rows is not None
        self._view, self._at = view, int(rows.at[index])
        self.trace = tracer.trace(np.array([self._at]))[0] if tracer else None
        row = shown_rows(rows, view.privacy, picked=np.array([index]), trace=False).to_pylist()[0]
        self.text, self.values = widgets.HTML(self._story(row["row"])), widgets.HTML()
        self.show_values = widgets.Checkbox(description="Show its feature values", indent=False)
        controls = [view.guard.button("Stop following", forget)]
        if self.trace and not view.privacy.redact:
            controls.append(view.guard.watch(self.show_values, self._draw_values))
        super().__init__([self.text, toolbar(*controls), self.values], _dom_classes=["rk-followed"])

    def _story(self, row: int) -> Markup:
        trace = self.trace
        if trace is None:
            return tag("p", tag("b", f"Row {row}"), " cannot be traced. ", self._view.untraced("follow it"))
        if trace.first_tree is None:
            return tag(
                "p", tag("b", f"Row {row}"), " gets the same value from every tree: it differs outside them."
            )
        node = "" if trace.parted_at is None else f", at {wording.node_name(trace.parted_at)}"
        title = tag("p", tag("b", f"Row {row} first gets another value in tree {trace.first_tree}{node}."))
        return joined([title, *self._ways(trace)])

    def _ways(self, trace: RowTrace) -> list[Markup]:
        privacy, ways = self._view.privacy, []
        for side, path, value in (("A", trace.path_a, trace.value_a), ("B", trace.path_b, trace.value_b)):
            added = privacy.secret(wording.number(value, digits=9))
            way = "has no such tree" if path is None else f"ends at {path or 'the root'} and adds {added}"
            ways.append(tag("span.key", letter(side), way))
        largest = ", ".join(
            f"tree {tree}" + ("" if privacy.redact else f" ({gap:+.3g})") for tree, gap in trace.top
        )
        return [*ways, note(f"Its largest gaps come from {largest}.")]

    def _draw_values(self) -> None:
        tables, trees = self._view.pair.evidence.tables, self._view.pair.trees
        assert tables is not None and trees is not None
        self.values.value = ""
        if self.show_values.value:
            a, b = (data.slice(self._at, 1).to_pylist()[0] for data in tables)
            lines = ([name, a.get(name, ""), b.get(name, "")] for name in a | b)
            self.values.value = tag("div.scroll", table(["column", letter("A"), letter("B")], lines))
