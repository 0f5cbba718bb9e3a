"""One columnar model for the trees of every engine.

Nodes lie tree by tree, and breadth first within a tree, left before right. That order follows from the
shape alone, so equal models have equal arrays however their engine numbered the nodes.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from kit.errors import KitError
from kit.numeric import Array, ragged_positions
from kit.trees.spec import Spec

LEAF = -1


class Missing(IntEnum):
    """Which inputs take a numeric split's missing direction."""

    NAN = 0
    NAN_AND_ZERO = 1
    AS_ZERO = 2  # NaN is read as 0.0; `missing_left` says where that goes


@dataclass(frozen=True, eq=False)
class Nodes:
    """One entry per node. A field that does not apply to a node is zero there."""

    feature: Array  # int32; LEAF on a leaf
    threshold: Array  # float64; NaN sends every value that is present to the left
    missing_left: Array  # bool
    missing_type: Array  # uint8, a Missing
    categorical: Array  # bool
    unseen_left: Array  # bool: where a level that the model never saw goes
    category_count: Array  # int32: how many of `categories` are this node's
    categories: Array  # int32, ascending within a node: the codes that go the other way from an unseen level
    leaf: Array  # float64, nodes x width; the width is 1, or the number of outputs for vector leaves
    gain: Array  # float32; NaN where unknown. Gains and covers decide nothing.
    cover: Array  # float32; NaN where unknown

    def __len__(self) -> int:
        return len(self.feature)

    @cached_property
    def category_start(self) -> Array:
        return np.cumsum(self.category_count, dtype=np.int64) - self.category_count

    def categories_of(self, nodes: Array) -> Array:
        """The codes of the given nodes, one node after another."""
        return self.categories[ragged_positions(self.category_start[nodes], self.category_count[nodes])]


@dataclass(frozen=True, eq=False)
class Trees:
    """One entry per tree, in the order in which the engine adds them."""

    size: Array  # int32: nodes
    round: Array  # int32
    output: Array  # int32: the (first) output that the tree adds to
    weight: Array  # float64: 1, except with DART

    def __len__(self) -> int:
        return len(self.size)


@dataclass(frozen=True, eq=False)
class Forest:
    spec: Spec
    trees: Trees
    nodes: Nodes

    @cached_property
    def root(self) -> Array:
        return np.cumsum(self.trees.size, dtype=np.int64) - self.trees.size

    @cached_property
    def tree_of(self) -> Array:
        return np.repeat(np.arange(len(self.trees), dtype=np.int32), self.trees.size)

    @cached_property
    def left(self) -> Array:
        """The left child of each split; the right child follows it. Meaningless on a leaf."""
        # A tree of s splits has 2s + 1 nodes, so each earlier split adds two nodes and each tree one.
        return 2 * np.cumsum(self.nodes.feature != LEAF, dtype=np.int32) + self.tree_of - 1

    @cached_property
    def parent(self) -> Array:
        """-1 for a root."""
        parent = np.full(len(self.nodes), -1, np.int32)
        splits = np.flatnonzero(self.nodes.feature != LEAF)
        parent[self.left[splits]] = parent[self.left[splits] + 1] = splits
        return parent

    @cached_property
    def depth(self) -> Array:
        """Of each tree, in splits."""
        depth = np.zeros(len(self.trees), np.int64)
        trees = np.arange(len(depth))
        node = self.root + self.trees.size - 1  # breadth first, the last node is among the deepest
        while len(trees):
            node = self.parent[node]
            trees, node = trees[node >= 0], node[node >= 0]
            depth[trees] += 1
        return depth

    def path(self, node: int) -> str:
        """L and R from the root."""
        steps = []
        while (parent := self.parent[node]) >= 0:
            steps.append("L" if self.left[parent] == node else "R")
            node = parent
        return "".join(reversed(steps))

    def find(self, tree: int, path: str) -> int:
        """The node at a path, or -1 where there is none."""
        if not 0 <= tree < len(self.trees):
            return -1
        node = int(self.root[tree])
        for step in path:
            if self.nodes.feature[node] == LEAF:
                return -1
            node = int(self.left[node]) + (step == "R")
        return node

    def level_names(self, node: int) -> list[str]:
        """The levels that a category split sends the other way from an unseen one; codes where unnamed."""
        names = self.spec.features[self.nodes.feature[node]].levels or ()
        codes = self.nodes.categories_of(np.array([node])).tolist()
        return [names[code] if code < len(names) else str(code) for code in codes]

    def validated(self) -> Forest:
        """Refuse arrays that would send a walk outside its tree, its row or its outputs."""
        nodes, trees = self.nodes, self.trees
        split = nodes.feature != LEAF
        if trees.size.min(initial=1) < 1 or trees.size.sum(dtype=np.int64) != len(nodes):
            raise KitError("the trees' sizes do not add up to their nodes")
        if len(trees) and (2 * np.add.reduceat(split, self.root, dtype=np.int64) + 1 != trees.size).any():
            raise KitError("a tree has a split without two children")
        if (split & (self.left <= np.arange(len(nodes), dtype=np.int32))).any():
            raise KitError("a tree has nodes that its root does not reach")
        if nodes.feature.min(initial=LEAF) < LEAF or nodes.feature.max(initial=LEAF) >= len(
            self.spec.features
        ):
            raise KitError("a split uses a feature that the model does not have")
        if trees.output.min(initial=0) < 0 or trees.output.max(initial=0) + self.width > self.spec.outputs:
            raise KitError("a tree adds to an output that the model does not have")
        counted = nodes.category_count.sum(dtype=np.int64) == len(nodes.categories)
        if not counted or min(nodes.category_count.min(initial=0), nodes.categories.min(initial=0)) < 0:
            raise KitError("a split's categories are damaged")
        return self

    @property
    def width(self) -> int:
        """How many values a leaf holds."""
        return self.nodes.leaf.shape[1]
