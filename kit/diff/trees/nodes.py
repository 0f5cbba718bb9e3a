"""Pair the nodes of two forests by path, and say how each pair differs."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from kit.numeric import Array, unequal
from kit.trees.forest import LEAF, Forest, Nodes


class Kind(IntEnum):
    """How two nodes differ. The first that applies is the one reported."""

    SAME = 0
    ABSENT = 1
    WEIGHT = 2
    SHAPE = 3
    FEATURE = 4
    THRESHOLD = 5
    CATEGORIES = 6
    MISSING = 7
    LEAF = 8

    def __str__(self) -> str:
        return self.name.lower()


def pair_by_path(a: Forest, b: Forest) -> tuple[Array, Array]:
    """The nodes at the paths that both forests have: by tree, then by depth, then left before right."""
    split_a, split_b = a.nodes.feature != LEAF, b.nodes.feature != LEAF
    if np.array_equal(split_a, split_b):
        everything = np.arange(len(a.nodes))
        return everything, everything
    partner = np.full(len(a.nodes), -1, np.intp)
    shared = min(len(a.trees), len(b.trees))
    level_a, level_b = a.root[:shared], b.root[:shared]
    while len(level_a):
        partner[level_a] = level_b
        deeper = np.flatnonzero(split_a[level_a] & split_b[level_b])
        left_a, left_b = a.left[level_a[deeper]], b.left[level_b[deeper]]
        level_a = np.concatenate([left_a, left_a + 1], dtype=np.intp)
        level_b = np.concatenate([left_b, left_b + 1], dtype=np.intp)
    paired = np.flatnonzero(partner >= 0)
    return paired, partner[paired]


def classify(a: Nodes, b: Nodes, at_a: Array, at_b: Array) -> Array:
    """The Kind of each pair of nodes."""
    whole = len(at_a) == len(a) == len(b)

    def both(name: str) -> tuple[Array, Array]:
        column_a, column_b = getattr(a, name), getattr(b, name)
        return (column_a, column_b) if whole else (column_a.take(at_a, axis=0), column_b.take(at_b, axis=0))

    def differ(name: str) -> Array:
        return unequal(*both(name))

    feature_a, feature_b = both("feature")
    categories = differ("categorical") | differ("unseen_left") | differ("category_count")
    if len(a.categories):
        alike = np.flatnonzero(~categories & (a.category_count[at_a] > 0))
        moved = a.categories_of(at_a[alike]) != b.categories_of(at_b[alike])
        categories[np.repeat(alike, a.category_count[at_a[alike]])[moved]] = True
    same_width = a.leaf.shape[1] == b.leaf.shape[1]
    tests = {
        Kind.SHAPE: (feature_a == LEAF) != (feature_b == LEAF),
        Kind.FEATURE: feature_a != feature_b,
        Kind.THRESHOLD: differ("threshold") & ~differ("categorical"),
        Kind.CATEGORIES: categories,
        Kind.MISSING: differ("missing_left") | differ("missing_type"),
        Kind.LEAF: differ("leaf").any(axis=1) if same_width else feature_a == LEAF,
    }
    kinds = np.zeros(len(at_a), np.uint8)
    for kind, applies in tests.items():
        kinds += (applies & (kinds == 0)) * np.uint8(kind)
    return kinds
