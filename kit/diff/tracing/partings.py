"""Given the leaves that a row reaches in two trees, the node at which its ways part."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kit.diff.trees.matching import Matching
from kit.diff.trees.nodes import classify, pair_by_path
from kit.numeric import Array
from kit.trees.forest import LEAF, Forest, Nodes


@dataclass(frozen=True)
class Moved:
    reached: int  # rows that get to this path in both trees
    moved: int  # of those, rows that go different ways here, or meet a leaf against a split
    changed: int  # of those, rows that the tree then gives another value


class Partings:
    def __init__(self, a: Forest, b: Forest) -> None:
        self.a, self.b = a, b

    def on_paths(self, tree: int, path_a: str, path_b: str) -> str:
        """Where two paths part. If they do not: the first split on the way that differs, else the leaf."""
        if path_a != path_b:
            return path_a[: sum(path_b.startswith(path_a[: depth + 1]) for depth in range(len(path_a)))]
        way = [path_a[:depth] for depth in range(len(path_a))]
        nodes = [np.array([side.find(tree, path) for path in way], np.intp) for side in (self.a, self.b)]
        differing = np.flatnonzero(classify(*self._comparable, *nodes))
        return way[differing[0]] if len(differing) else path_a

    def by_path(
        self, tree: int, leaves: tuple[Array, Array], rows: Array, changed: Array
    ) -> dict[str, Moved]:
        """Tally pairs of leaves, given how many rows reach each pair and whether its values differ."""
        a, root, size = self.a, int(self.a.root[tree]), int(self.a.trees.size[tree])
        in_b = self._partners[0]
        last = self._last_shared(leaves[0] + root, leaves[1] + self.b.root[tree])
        parts = (a.nodes.feature[last] != LEAF) | (self.b.nodes.feature[in_b[last]] != LEAF)
        reached, moved, other_value = (
            np.bincount(last - root, weights, size).astype(np.int64).tolist()
            for weights in (rows, rows * parts, rows * (parts & changed))
        )
        parents = (a.parent[root : root + size] - root).tolist()
        for node in range(size - 1, 0, -1):
            reached[parents[node]] += reached[node]
        paths = [""]
        for node in range(1, size):
            paths.append(paths[parents[node]] + "RL"[node % 2])  # children come in pairs after the root
        shared = np.flatnonzero(in_b[root : root + size] >= 0).tolist()
        return {paths[node]: Moved(reached[node], moved[node], other_value[node]) for node in shared}

    def _last_shared(self, leaf_a: Array, leaf_b: Array) -> Array:
        """For each pair of leaves, the deepest node of `a` whose path lies on the way to both."""
        in_a = self._partners[1]
        while (alone := in_a[leaf_b] < 0).any():
            leaf_b = np.where(alone, self.b.parent[leaf_b], leaf_b)
        low, high = np.minimum(leaf_a, in_a[leaf_b]), np.maximum(leaf_a, in_a[leaf_b])
        while (apart := low != high).any():  # a later node is never the ancestor of an earlier one
            high = np.where(apart, self.a.parent[high], high)
            low, high = np.minimum(low, high), np.maximum(low, high)
        return low

    @cached_property
    def _partners(self) -> tuple[Array, Array]:
        """For each node of `a` the node of `b` at its path, and the reverse; -1 where there is none."""
        at_a, at_b = pair_by_path(self.a, self.b)
        in_b, in_a = np.full(len(self.a.nodes), -1), np.full(len(self.b.nodes), -1)
        in_b[at_a], in_a[at_b] = at_b, at_a
        return in_b, in_a

    @cached_property
    def _comparable(self) -> tuple[Nodes, Nodes]:
        matching = Matching([self.a.spec, self.b.spec])
        return matching.canonical(self.a).nodes, matching.canonical(self.b).nodes
