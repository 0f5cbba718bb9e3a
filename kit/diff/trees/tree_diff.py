"""Where two forests part, and how far apart they can be."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kit.diff.trees.matching import Matching
from kit.diff.trees.nodes import Kind, classify, pair_by_path
from kit.diff.verdict import Verdict
from kit.numeric import Array, absolute_gap, largest_finite, unequal
from kit.trees.forest import Forest

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


@dataclass(frozen=True)
class Difference:
    tree: int
    round: int
    output: int
    label: str  # of the output's class where known, else its index
    path: str
    kind: Kind
    node_a: int  # -1 where the tree is absent
    node_b: int


class TreeDiff:
    """`node_a`, `node_b` and `kinds` list the differing nodes of the trees that both have, earliest first."""

    def __init__(self, a: Forest, b: Forest, *, tol: float, matching: Matching | None = None) -> None:
        self.a, self.b = a, b
        self.matching = matching = matching or Matching([a.spec, b.spec])
        self.compared = shared = min(len(a.trees), len(b.trees))
        self.only_a, self.only_b = len(a.trees) - shared, len(b.trees) - shared
        self.canonical = seen_a, seen_b = matching.canonical(a), matching.canonical(b)
        self._paired = at_a, at_b = pair_by_path(seen_a, seen_b)
        kinds = classify(seen_a.nodes, seen_b.nodes, at_a, at_b)
        # A tree that adds to another output shares nothing with its counterpart.
        misplaced = np.flatnonzero(a.trees.output[:shared] != b.trees.output[:shared])
        kinds[np.searchsorted(at_a, a.root[misplaced])] = Kind.SHAPE
        differs = np.flatnonzero(kinds)
        self.node_a, self.node_b, self.kinds = at_a[differs], at_b[differs], kinds[differs]
        self.tree = a.tree_of[self.node_a]
        self.reweighted = unequal(a.trees.weight[:shared], b.trees.weight[:shared])
        self.model = matching.differing_fields(a.spec, b.spec)
        if stopped_at(a) != stopped_at(b):
            self.model.append("best_iteration")
        if not np.array_equal(a.trees.round[:shared], b.trees.round[:shared]):
            self.model.append("trees per round")
        self.differing = int(np.count_nonzero(self.kind_by_tree[:shared]))
        self.verdict = self._judge(tol)

    def _judge(self, tol: float) -> Verdict:
        if self.equal:
            return "identical"
        return "close" if self.bound is not None and self.bound <= tol * self.scale else "different"

    @property
    def equal(self) -> bool:
        """Whether all that the engines show, and that decides a prediction, is equal."""
        return not (self.differing or self.only_a or self.only_b or self.model)

    @cached_property
    def kind_by_tree(self) -> Array:
        """For each tree of the longer model: its first differing split's Kind, else WEIGHT, LEAF or SAME."""
        kinds = np.full(self.compared + self.only_a + self.only_b, Kind.ABSENT, np.uint8)
        kinds[: self.compared] = Kind.SAME
        kinds[self.tree] = Kind.LEAF
        kinds[np.flatnonzero(self.reweighted)] = Kind.WEIGHT
        splits = np.flatnonzero(self.kinds != Kind.LEAF)
        earliest = splits[np.diff(self.tree[splits], prepend=-1) != 0]
        kinds[self.tree[earliest]] = self.kinds[earliest]
        return kinds

    @cached_property
    def split_trees(self) -> Array:
        """The trees that differ in more than leaves and weight."""
        return np.flatnonzero(~np.isin(self.kind_by_tree, [Kind.SAME, Kind.WEIGHT, Kind.LEAF]))

    @cached_property
    def first(self) -> Difference | None:
        trees = np.flatnonzero(self.kind_by_tree)
        return self.differences(int(trees[0]), most=1)[0] if len(trees) else None

    @cached_property
    def first_split(self) -> Difference | None:
        if not len(self.split_trees):
            return None
        return self.differences(int(self.split_trees[0]), most=1, splits_only=True)[0]

    def differences(
        self, tree: int, *, most: int | None = None, splits_only: bool = False
    ) -> list[Difference]:
        """How one tree differs, earliest first."""
        owner = self.a if tree < len(self.a.trees) else self.b
        output = int(owner.trees.output[tree])
        label = (self.b if owner.spec.classes is None and self.b.spec.classes else owner).spec.output_name(
            output
        )
        roots = self.a.find(tree, ""), self.b.find(tree, "")
        start, stop = np.searchsorted(self.tree, [tree, tree + 1])
        found = [
            (Kind(self.kinds[at]), int(self.node_a[at]), int(self.node_b[at])) for at in range(start, stop)
        ]
        if tree >= self.compared or self.reweighted[tree]:
            found.insert(0, (Kind.ABSENT if tree >= self.compared else Kind.WEIGHT, *roots))
        if splits_only:
            found = [entry for entry in found if entry[0] not in (Kind.LEAF, Kind.WEIGHT)]
        place = tree, int(owner.trees.round[tree]), output, label
        return [
            Difference(*place, self.a.path(node_a) if node_a >= 0 else "", kind, node_a, node_b)
            for kind, node_a, node_b in found[:most]
        ]

    @cached_property
    def cascade(self) -> Array:
        """For each differing node, whether it lies below a differing split, and so sees other rows anyway."""
        parted = np.zeros(len(self.a.nodes), bool)
        parted[self.node_a] = True
        below = np.zeros(len(self.node_a), bool)
        open_, ancestor = np.arange(len(self.node_a)), self.a.parent[self.node_a]
        while len(open_):
            below[open_] = hit = (ancestor >= 0) & parted[ancestor]
            climbing = (ancestor >= 0) & ~hit
            open_, ancestor = open_[climbing], self.a.parent[ancestor[climbing]]
        return below

    @cached_property
    def bound(self) -> float | None:
        """The largest margin gap that any input can meet, up to rounding. None unless the splits agree."""
        if len(self.split_trees) or set(self.model) - {"intercept"} or self.a.width != self.b.width:
            return None
        if not len(self.a.nodes):
            return float(absolute_gap(*self._intercepts).max(initial=0))
        per_tree = np.maximum.reduceat(absolute_gap(*self._contributions).max(axis=1), self.a.root)
        return float(per_tree.sum() + absolute_gap(*self._intercepts).max(initial=0))

    @property
    def scale(self) -> float:
        """The largest leaf or intercept, against which `bound` is judged."""
        return largest_finite(*self._contributions, *self._intercepts)

    @cached_property
    def statistics_differ(self) -> list[str]:
        """Which of gains and covers differ, at nodes where both sides know them."""
        found = []
        for name in ("gain", "cover"):
            a, b = getattr(self.a.nodes, name)[self._paired[0]], getattr(self.b.nodes, name)[self._paired[1]]
            if ((a < b) | (a > b)).any():
                found.append(f"{name}s")
        return found

    @property
    def _intercepts(self) -> list[Array]:
        return [np.array(forest.spec.intercept) for forest in (self.a, self.b)]

    @cached_property
    def _contributions(self) -> list[Array]:
        with np.errstate(invalid="ignore", over="ignore"):
            return [side.nodes.leaf * side.trees.weight[side.tree_of, None] for side in self.canonical]

    def to_table(self) -> pa.Table:
        from kit.diff.trees.table import node_table

        return node_table(self)

    def to_frame(self) -> pd.DataFrame:
        """Every differing node, with both values."""
        return self.to_table().to_pandas()


def stopped_at(forest: Forest) -> int | None:
    """The rounds used, where they are fewer than the model holds."""
    used = forest.spec.rounds_used
    return used if used <= forest.trees.round.max(initial=-1) else None
