"""Tree by tree: both trees in one diagram, and the steps from one difference to the next."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import partial

import ipywidgets as widgets
import numpy as np
from markupsafe import Markup

from kit.diff.trees.nodes import Kind
from kit.numeric import Array
from kit.report.explorer.controls import Clickable, replace_children, toolbar
from kit.report.explorer.diagram import diagram
from kit.report.explorer.followed import FollowedRow
from kit.report.explorer.markup import note, swatch, tag
from kit.report.explorer.node import node_details
from kit.report.explorer.view import View
from kit.report.palette import KIND_COLOURS, KIND_MEANINGS
from kit.report.tree_layout import TreeLayout
from kit.report.tree_map import tree_map


class TreePanel(widgets.VBox):  # type: ignore[misc]
    def __init__(self, view: View) -> None:
        assert view.pair.trees is not None
        self._view, self._trees, guard = view, view.pair.trees, view.guard
        self._map = tree_map(self._trees, view.privacy)
        self._differing = np.flatnonzero(self._trees.kind_by_tree)
        self.followed: FollowedRow | None = None
        self.path = ""  # of the chosen node
        self.tree = widgets.BoundedIntText(max=len(self._map.kind) - 1, description="Tree")
        self.cascade = widgets.Checkbox(description="Stop below differing splits too", indent=False)
        self.previous = guard.button("◀ Previous difference", partial(self._step, -1))
        self.next = guard.button("Next difference ▶", partial(self._step, 1))
        self.next_tree = guard.button("Next differing tree ▶▶", partial(self._step_tree, 1))
        guard.watch(self.tree, lambda: self.show_tree(self.tree.value))
        guard.watch(self.cascade, lambda: self._choose(self.path))
        self.title, self.details, self._row = widgets.HTML(), widgets.HTML(), widgets.VBox()
        self.diagram = Clickable(guard)
        hint = "Click a node to see it in full and unfold it. Where figures differ, they read A | B."
        hint += "" if view.pair.tracer else " " + view.untraced("count the rows that each split moves")
        controls = toolbar(self.tree, self.previous, self.next, self.next_tree, self.cascade)
        super().__init__(
            [controls, self._row, self.title, self.details, self.diagram, widgets.HTML(note(hint))]
        )
        self.show_tree(self._map.first or 0)

    def show_tree(self, tree: int) -> None:
        self._load(tree)
        self._choose(self._path(self._stops()[0]) if self._map.kind[tree] else "")

    def show_row(self, index: int) -> None:
        self.followed = FollowedRow(self._view, index, self._forget_row)
        replace_children(self._row, [self.followed])
        if (trace := self.followed.trace) and trace.first_tree is not None:
            self._load(trace.first_tree)
            self.path = trace.parted_at or ""
        self._choose(self.path)

    def _forget_row(self) -> None:
        self.followed = None
        replace_children(self._row, [])
        self._choose(self.path)

    def _load(self, tree: int) -> None:
        self.tree.value, moved = tree, None
        with self._view.guard.showing_errors():  # the trees can be shown even if the rows cannot be scored
            moved = tracer.moved(tree) if (tracer := self._view.pair.tracer) else None
        self._layout = TreeLayout(self._trees, tree, self._view.privacy, moved=moved)

    def _stops(self) -> Array:
        """The nodes of A that next and previous visit in this tree, earliest first."""
        trees, tree = self._trees, self.tree.value
        within = slice(*np.searchsorted(trees.tree, np.array([tree, tree + 1], trees.tree.dtype)))
        nodes = trees.node_a[within] if self.cascade.value else trees.node_a[within][~trees.cascade[within]]
        differs_as_a_whole = tree >= trees.compared or trees.reweighted[tree]
        return np.union1d(nodes, [trees.a.find(tree, "")]) if differs_as_a_whole else nodes

    def _path(self, node: int) -> str:
        return self._trees.a.path(node) if node >= 0 else ""

    def _stops_around(self) -> tuple[Array, Array]:
        """Those before the chosen node and those after it. A deep tree has too many to spell each path."""

        def order(node: int) -> tuple[int, str]:
            return len(path := self._path(node)), path

        stops, here = self._stops(), (len(self.path), self.path)
        return stops[: bisect_left(stops, here, key=order)], stops[bisect_right(stops, here, key=order) :]

    def _trees_ahead(self, direction: int) -> list[int]:
        ahead = self._differing[(self._differing - self.tree.value) * direction > 0]
        return ahead[::direction][:1].tolist()

    def _step(self, direction: int) -> None:
        ahead = self._stops_around()[direction > 0][::direction]
        if len(ahead):
            self._choose(self._path(ahead[0]))
        else:
            self._step_tree(direction)

    def _step_tree(self, direction: int) -> None:
        for tree in self._trees_ahead(direction):
            self._load(tree)
            self._choose(self._path(self._stops()[::direction][0]))

    def _choose(self, path: str) -> None:
        self.path, tree = path, self.tree.value
        trace = self.followed.trace if self.followed else None
        ways = (trace.path_a, trace.path_b) if trace and trace.first_tree == tree else (None, None)
        is_split = any(forest.find(tree, f"{path}L") >= 0 for forest in (self._trees.a, self._trees.b))
        boxes = self._layout.boxes(
            row_paths=ways, focus=f"{path}L" if is_split else path, cascade=0 if any(ways) else 8
        )
        self.diagram.show(*diagram(boxes, path, self._choose))
        chosen = next(box for box in boxes if box.path == path)
        before, after = map(len, self._stops_around())
        self.title.value = self._heading(tree, before, after)
        self.details.value = node_details(self._trees, tree, chosen, self._view.privacy)
        self.previous.disabled = not (before or self._trees_ahead(-1))
        self.next.disabled = not (after or self._trees_ahead(1))
        self.next_tree.disabled = not self._trees_ahead(1)

    def _heading(self, tree: int, before: int, after: int) -> Markup:
        kind, stops = Kind(self._map.kind[tree]), len(self._stops())
        position = f"difference {before + 1:,} of {stops:,} in this tree" if before + after < stops else ""
        keys = swatch(KIND_COLOURS[kind], KIND_MEANINGS[kind]), tag("span.key", position)
        return tag("p.heading", tag("b", self._map.title(tree)), *keys)
