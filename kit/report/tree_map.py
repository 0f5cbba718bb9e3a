"""All trees of a pair as a grid: a column for each round, and a lane for each class and parallel tree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kit.diff.trees.tree_diff import TreeDiff
from kit.numeric import Array
from kit.report.privacy import Privacy


@dataclass(frozen=True)
class TreeMap:
    """`lane`, `round` and `kind` have an entry for each tree of the longer model."""

    lanes: list[str]
    rounds: int
    lane: Array
    round: Array
    kind: Array
    first: int | None  # the first tree that differs

    def title(self, tree: int) -> str:
        lane = f", {self.lanes[self.lane[tree]]}" if len(self.lanes) > 1 else ""
        return f"Tree {tree}: round {self.round[tree]}{lane}"

    def grid(self) -> Array:
        """Lanes x rounds: the tree in each cell, or -1."""
        grid = np.full((len(self.lanes), self.rounds), -1)
        grid[self.lane, self.round] = np.arange(len(self.kind))
        return grid


def tree_map(diff: TreeDiff, privacy: Privacy) -> TreeMap:
    longer = diff.b if diff.only_b else diff.a
    rounds, outputs = longer.trees.round.astype(np.int64), longer.trees.output.astype(np.int64)
    cell = rounds * longer.spec.outputs + outputs
    order = np.argsort(cell, kind="stable")
    parallel = np.empty_like(cell)
    parallel[order] = np.arange(len(cell)) - np.searchsorted(cell[order], cell[order])
    per_cell = int(parallel.max(initial=0)) + 1
    used, lane = np.unique(outputs * per_cell + parallel, return_inverse=True)
    labelled = next((side.spec for side in (longer, diff.a, diff.b) if side.spec.classes), longer.spec)

    def title(output: int, position: int) -> str:
        by_class = longer.spec.outputs > longer.width
        parts = [f"class {privacy.label(labelled.output_name(output))}"] if by_class else []
        return ", ".join(parts + ([f"parallel {position}"] if per_cell > 1 else [])) or "trees"

    lanes = [title(*divmod(code, per_cell)) for code in used.tolist()]
    first = diff.first.tree if diff.first else None
    return TreeMap(lanes, int(rounds.max(initial=-1)) + 1, lane, rounds, diff.kind_by_tree, first)
