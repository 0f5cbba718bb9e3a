"""One tree of both models as one top-down diagram, folded so that any size and depth stays legible."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from kit.diff.trees.nodes import Kind
from kit.diff.trees.tree_diff import TreeDiff
from kit.report import wording
from kit.report.privacy import Privacy
from kit.text import count
from kit.trees.forest import LEAF, Forest

if TYPE_CHECKING:
    from kit.diff.tracing.partings import Moved

COLUMNS = 6  # boxes side by side, at most
_MOST_BOXES = 40
_LONGEST_RUN = 8  # of equal splits drawn one under another
_KEPT_OF_RUN = 2


@dataclass(frozen=True)
class Node:
    text: str  # a leaf's value, or the test that sends a row to the left
    gain: float | None
    cover: float | None


@dataclass(eq=False)
class Box:
    """What the two trees have at one path."""

    path: str
    parent: Box | None
    level: int  # its line in the diagram: less than its depth where a run of equal splits is left out
    a: Node | None
    b: Node | None
    kind: Kind
    cascade: bool  # it lies below a differing split
    on_a: bool  # the highlighted row passes here in A
    on_b: bool
    moved: Moved | None
    x: float = 0  # its centre, in box widths from the middle of the diagram
    folded: str = ""  # in words, what lies below it and is not drawn

    @property
    def skipped(self) -> int:
        """How many equal splits are left out between its parent and it."""
        return len(self.path) - len(self.parent.path) - 1 if self.parent else 0


class TreeLayout:
    """Make one for a tree, and call `boxes` for each way of looking at it."""

    def __init__(
        self, diff: TreeDiff, tree: int, privacy: Privacy, *, moved: Mapping[str, Moved] | None = None
    ) -> None:
        self._diff, self._privacy, self._moved = diff, privacy, moved or {}
        self._roots = diff.a.find(tree, ""), diff.b.find(tree, "")
        start, stop = np.searchsorted(diff.tree, np.array([tree, tree + 1], diff.tree.dtype))
        differing = diff.node_a[start:stop].tolist()
        self._kinds = dict(zip(differing, diff.kinds[start:stop].tolist(), strict=True))
        # By node of A: how many nodes below it differ, and the earliest of them.
        self._below: dict[int, int] = {}
        self._earliest: dict[int, int] = {}
        root = self._roots[0]
        parents = diff.a.parent[root : differing[-1] + 1].tolist() if differing else []
        for node in range(root + len(parents) - 1, root, -1):
            if found := self._below.get(node, 0) + (node in self._kinds):
                parent, first = parents[node - root], node if node in self._kinds else self._earliest[node]
                self._below[parent] = self._below.get(parent, 0) + found
                self._earliest[parent] = min(first, self._earliest.get(parent, first))
        self._first = diff.a.path(differing[0]) if differing else ""
        self._children = cache(lambda at, step: (_step(diff.a, at[0], step), _step(diff.b, at[1], step)))
        self._nodes: dict[tuple[int, int], tuple[Node | None, Node | None]] = {}

    def boxes(
        self,
        *,
        row_paths: Sequence[str | None] = (None, None),
        focus: str | None = None,
        cascade: int = 8,
        others: bool = True,
    ) -> list[Box]:
        """The boxes, level by level and left to right.

        The way to `focus` (by default the first difference) and a row's paths in A and B are always open.
        Of the nodes that merely follow from a differing split, `cascade` are drawn. Without `others`,
        nothing else is open.
        """
        target = self._first if focus is None else focus
        found: list[Box] = []
        level = [(self._box("", None, self._roots, row_paths), self._roots)]
        while level:
            found += [box for box, _ in level]
            splits = [(box, at) for box, at in level if self._children(at, "L") != (-1, -1)]
            needed = [box for box, _ in splits if box.on_a or box.on_b or _leads_to(box.path, target)]
            opened = set(needed)
            for box, at in sorted(splits, key=lambda entry: self._urgency(*entry)):
                follows = box.cascade or box.kind != Kind.SAME or not self._kinds
                wanted = cascade > 1 and self._hides_difference(box, at) if follows else at[0] in self._below
                has_room = others and len(opened) < COLUMNS // 2 and len(found) < _MOST_BOXES
                if box not in opened and wanted and has_room:
                    opened.add(box)
                    cascade -= 2 * follows
                box.folded = "" if box in opened else self._folded(at)
            level = [
                self._child(box, at, step, row_paths, target)
                for box, at in splits
                if box in opened
                for step in "LR"
            ]
            _spread([box for box, _ in level])
        return found

    def _hides_difference(self, box: Box, at: tuple[int, int]) -> bool:
        return at[0] in self._below or box.kind in (Kind.SHAPE, Kind.ABSENT) or not self._kinds

    def _urgency(self, box: Box, at: tuple[int, int]) -> tuple[bool, int]:
        return box.cascade or box.kind != Kind.SAME, self._earliest.get(at[0], len(self._diff.a.nodes))

    def _folded(self, at: tuple[int, int]) -> str:
        if at[0] in self._below:
            return f"{count(self._below[at[0]], 'difference')} below"
        in_a, in_b = (child >= 0 for child in self._children(at, "L"))
        return "equal below" if in_a and in_b else f"goes on in {'A' if in_a else 'B'}"

    def _child(
        self, parent: Box, at: tuple[int, int], step: str, row_paths: Sequence[str | None], target: str
    ) -> tuple[Box, tuple[int, int]]:
        """A long run of equal splits with no fork in it is skipped, unless the row passes there."""
        run = [(parent.path + step, self._children(at, step))]
        while True:
            path, here = run[-1]
            kept = here[0] in self._kinds or path == target or any(_passes(path, row) for row in row_paths)
            if kept or here[0] not in self._below:
                break
            onward = [
                (way, to)
                for way, to in ((path + turn, self._children(here, turn)) for turn in "LR")
                if to[0] in self._below or to[0] in self._kinds or target.startswith(way)
            ]
            if len(onward) != 1:
                break
            run += onward
        path, here = run[-1 - _KEPT_OF_RUN] if len(run) > _LONGEST_RUN else run[0]
        return self._box(path, parent, here, row_paths), here

    def _box(self, path: str, parent: Box | None, at: tuple[int, int], rows: Sequence[str | None]) -> Box:
        kind = Kind.ABSENT if -1 in at else Kind(self._kinds.get(at[0], Kind.SAME))
        if at not in self._nodes:
            shared = wording.shared_levels(self._diff, *at, kind)
            a = self._node(self._diff.a, at[0], kind, shared)
            self._nodes[at] = a, self._node(self._diff.b, at[1], kind, shared)
        level, cascade = (
            (parent.level + 1, parent.cascade or parent.kind != Kind.SAME) if parent else (0, False)
        )
        on_a, on_b = _passes(path, rows[0]), _passes(path, rows[1])
        return Box(path, parent, level, *self._nodes[at], kind, cascade, on_a, on_b, self._moved.get(path))

    def _node(self, forest: Forest, node: int, kind: Kind, shared: set[str]) -> Node | None:
        if node < 0:
            return None
        text = wording.node_text(forest, node, self._privacy, last=shared)
        if kind == Kind.MISSING:
            text += f"; {wording.missing_text(forest, node)}"
        gain, cover = forest.nodes.gain.item(node), forest.nodes.cover.item(node)
        has_gain = gain == gain and forest.nodes.feature.item(node) != LEAF
        return Node(text, gain if has_gain else None, cover if cover == cover else None)


def _step(forest: Forest, node: int, step: str) -> int:
    if node < 0 or forest.nodes.feature.item(node) == LEAF:
        return -1
    return forest.left.item(node) + (step == "R")


def _passes(path: str, row_path: str | None) -> bool:
    return row_path is not None and row_path.startswith(path)


def _leads_to(path: str, target: str) -> bool:
    return len(path) < len(target) and target.startswith(path)


def _spread(level: list[Box]) -> None:
    """Put each box as near to its parent as its neighbours and the diagram's edges allow."""
    clusters: list[list[float]] = []  # of boxes that touch: where each would have the level's first box
    for index, box in enumerate(level):
        assert box.parent is not None
        clusters.append([box.parent.x + index % 2 - 0.5 - index])
        while len(clusters) > 1 and _mean(clusters[-2]) > _mean(clusters[-1]):
            clusters[-2:] = [clusters[-2] + clusters[-1]]
    edge = (COLUMNS - 1) / 2
    starts = [_mean(cluster) for cluster in clusters for _ in cluster]
    for index, (box, start) in enumerate(zip(level, starts, strict=True)):
        box.x = min(max(start, -edge), edge - len(level) + 1) + index


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)
