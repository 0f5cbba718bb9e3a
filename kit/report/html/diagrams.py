"""The tree diagrams that the page carries: the most telling first, until their bytes run out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from kit.diff.pair import Pair
from kit.diff.trees.nodes import Kind
from kit.diff.trees.tree_diff import TreeDiff
from kit.numeric import sample
from kit.report import wording
from kit.report.html.row_list import ListedRow
from kit.report.html.templates import inert
from kit.report.privacy import Privacy
from kit.report.tree_layout import Box, Node, TreeLayout
from kit.report.tree_map import tree_map
from kit.report.wording import number
from kit.text import count

if TYPE_CHECKING:
    from kit.diff.tracing.tracer import Tracer

_LONGEST_TEXT = 160
_ALL_ROWS_UP_TO = 20_000
_SAMPLED_ROWS = 1000


def script_json(value: Any) -> bytes:
    """JSON that cannot end the script element that holds it."""
    return msgspec.json.encode(value).replace(b"<", b"\\u003c")


class Diagrams:
    """`trees` maps a tree to its diagram in `drawn`, and `rows` does so for a listed row."""

    def __init__(
        self, pair: Pair, diff: TreeDiff, tracer: Tracer | None, privacy: Privacy, room: int
    ) -> None:
        self._pair, self._diff, self._tracer, self._privacy, self._room = pair, diff, tracer, privacy, room
        self._map = tree_map(diff, privacy)
        self._layouts: dict[int, tuple[TreeLayout, str]] = {}
        self._nodes: dict[Node | None, tuple[str, ...] | None] = {None: None}
        self._known: dict[object, int | None] = {}
        self._matters = pair.first_that_matters if tracer else None
        self.drawn: list[msgspec.Raw] = []
        self.trees: dict[int, int] = {}
        self.rows: dict[int, int] = {}

    def fill(self, rows: list[ListedRow], *, most_trees: int) -> None:
        differing = np.flatnonzero(self._diff.kind_by_tree).tolist()
        if len(differing) > most_trees:
            # In a long cascade, the early trees tell nearly all.
            differing = differing[: most_trees // 8] + differing[:: -(-len(differing) * 16 // most_trees)]
        firsts = [found for found in (self._diff.first, self._diff.first_split, self._matters) if found]
        for found in firsts:
            self._draw_tree(found.tree, focus=found.path)
        for position, row in enumerate(rows):
            if row.trace and (tree := row.trace.first_tree) is not None:
                paths = row.trace.path_a, row.trace.path_b
                if (index := self._draw(tree, paths, row.trace.parted_at or "")) is not None:
                    self.rows[position] = index
                self._draw_tree(tree)
        for tree in differing:
            self._draw_tree(tree)

    def _draw_tree(self, tree: int, *, focus: str | None = None) -> None:
        if tree not in self.trees and (index := self._draw(tree, (None, None), focus)) is not None:
            self.trees[tree] = index

    def _draw(self, tree: int, paths: tuple[str | None, str | None], focus: str | None) -> int | None:
        key = tree, paths, focus
        if key not in self._known and self._room > 0:
            layout, basis = self._layout(tree)
            boxes = layout.boxes(row_paths=paths, focus=focus, others=paths == (None, None))
            index = {box: position for position, box in enumerate(boxes)}
            content = script_json(
                {
                    "tree": tree,
                    "title": inert(self._title(tree), _LONGEST_TEXT),
                    "basis": basis,
                    "focus": next((index[box] for box in boxes if box.path == focus), None),
                    "boxes": [self._box(box, index[box.parent] if box.parent else -1) for box in boxes],
                }
            )
            self._room -= len(content) + 32  # with its entries in `trees` and `rows`
            if self._room > 0:
                self._known[key] = len(self.drawn)
                self.drawn.append(msgspec.Raw(content))
        return self._known.get(key)

    def _layout(self, tree: int) -> tuple[TreeLayout, str]:
        if tree not in self._layouts:
            moved, basis = {}, ""
            kind = self._diff.kind_by_tree[tree]
            if self._tracer and self._pair.rows and kind not in (Kind.LEAF, Kind.WEIGHT, Kind.ABSENT):
                rows = self._pair.rows.compared
                # The search for the first split that matters has sent all rows through the trees up to it.
                whole = rows <= _ALL_ROWS_UP_TO or self._matters is None or tree <= self._matters.tree
                moved = self._tracer.moved(tree, rows=None if whole else sample(rows, _SAMPLED_ROWS))
                basis = f"all {count(rows, 'row')}" if whole else f"a random sample of {_SAMPLED_ROWS:,} rows"
            self._layouts[tree] = TreeLayout(self._diff, tree, self._privacy, moved=moved), basis
        return self._layouts[tree]

    def _title(self, tree: int) -> str:
        title = self._map.title(tree)
        if tree >= self._diff.compared or self._diff.reweighted[tree]:
            (whole,) = self._diff.differences(tree, most=1)
            title += ". A: {}. B: {}".format(*wording.both_values(self._diff, whole, self._privacy))
        return title

    def _box(self, box: Box, parent: int) -> tuple[Any, ...]:
        """In the order in which the script unpacks it."""
        steps = box.path[len(box.parent.path) :] if box.parent else ""
        moved = (box.moved.moved, box.moved.reached) if box.moved and box.kind != Kind.LEAF else None
        a, b, sides = self._node(box.a), self._node(box.b), "a" * box.on_a + "b" * box.on_b
        return parent, steps, round(box.x, 2), int(box.kind), int(box.cascade), sides, a, b, moved, box.folded

    def _node(self, node: Node | None) -> tuple[str, ...] | None:
        if node is not None and node not in self._nodes:
            figures = ("" if value is None else number(value) for value in (node.gain, node.cover))
            self._nodes[node] = inert(node.text, _LONGEST_TEXT), *figures
        return self._nodes[node]
