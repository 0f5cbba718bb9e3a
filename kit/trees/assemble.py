"""From nodes in an engine's own numbering to a Forest."""

from __future__ import annotations

import numpy as np

from kit.errors import KitError
from kit.numeric import Array, ragged_positions
from kit.trees.forest import LEAF, Forest, Nodes, Trees
from kit.trees.spec import Spec


def assemble(
    spec: Spec,
    *,
    roots: Array,
    rounds: Array,
    outputs: Array,
    weights: Array | None = None,
    left: Array,
    right: Array,
    feature: Array,
    threshold: Array,
    leaf: Array,
    missing_left: Array,
    missing_type: Array | None = None,
    categorical: Array | None = None,
    unseen_left: Array | None = None,
    category_count: Array | None = None,
    categories: Array | None = None,
    gain: Array | None = None,
    cover: Array | None = None,
) -> Forest:
    """Order the nodes that the roots reach, and blank the fields that do not apply to them.

    The first four arrays have an entry per tree. The rest are as in `Nodes`, over all trees in any order;
    `left` and `right` index those same arrays, and a negative `left` marks a leaf.
    """
    order, tree_of = _breadth_first(roots, left, right)
    split = left[order] >= 0

    def column(values: Array | None, dtype: type, applies: Array) -> Array:
        if values is None:
            return np.zeros(len(order), dtype)
        return np.where(applies, values[order], 0).astype(dtype, copy=False)

    def statistic(values: Array | None) -> Array:
        return np.full(len(order), np.nan, np.float32) if values is None else values[order].astype(np.float32)

    features = feature[order]
    if (split & ((features < 0) | (features >= len(spec.features)))).any():
        raise KitError("a split uses a feature that the model does not have")
    by_category = column(categorical, bool, split)
    counts = column(category_count, np.int32, by_category)
    codes = np.zeros(0, np.int32)
    if categories is not None and category_count is not None and by_category.any():
        starts = (np.cumsum(category_count, dtype=np.int64) - category_count)[order]
        counts, codes = sorted_sets(counts, categories[ragged_positions(starts, counts)])
    leaves = leaf[:, None] if leaf.ndim == 1 else leaf
    nodes = Nodes(
        feature=np.where(split, features, LEAF).astype(np.int32, copy=False),
        threshold=column(threshold, np.float64, split & ~by_category),
        missing_left=column(missing_left, bool, split),
        missing_type=column(missing_type, np.uint8, split & ~by_category),
        categorical=by_category,
        unseen_left=column(unseen_left, bool, by_category),
        category_count=counts,
        categories=codes,
        leaf=np.where(split[:, None], 0, leaves[order]).astype(np.float64, copy=False),
        gain=statistic(gain),
        cover=statistic(cover),
    )
    trees = Trees(
        size=np.bincount(tree_of, minlength=len(roots)).astype(np.int32),
        round=np.asarray(rounds, np.int32),
        output=np.asarray(outputs, np.int32),
        weight=np.ones(len(roots)) if weights is None else np.asarray(weights, np.float64),
    )
    if not len(trees.round) == len(trees.output) == len(trees.weight) == len(roots):
        raise KitError("the lists of trees, their outputs and their weights differ in length")
    return Forest(spec, trees, nodes).validated()


def sorted_sets(counts: Array, codes: Array) -> tuple[Array, Array]:
    """Sort each node's codes and drop repeats; returns the new counts and codes."""
    if codes.min(initial=0) < 0 or codes.max(initial=0) > np.iinfo(np.int32).max:
        raise KitError("a split's categories are damaged")
    keys = np.sort(np.repeat(np.arange(len(counts), dtype=np.int64), counts) << 32 | codes.astype(np.int64))
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return np.bincount(keys >> 32, minlength=len(counts)).astype(np.int32), keys.astype(np.int32)


def _breadth_first(roots: Array, left: Array, right: Array) -> tuple[Array, Array]:
    """The nodes that the roots reach, in a Forest's order, and the tree of each."""
    level, tree = np.asarray(roots, np.intp), np.arange(len(roots), dtype=np.int32)
    levels, trees, reached = [level], [tree], 0
    while len(level):
        reached += len(level)
        if level.min() < 0 or level.max() >= len(left):
            raise KitError("a split points to a node that does not exist")
        if reached > len(left):
            raise KitError("a tree has a cycle")
        split = left[level] >= 0
        parents = level[split]
        level = np.stack([left[parents], right[parents]], axis=1).ravel().astype(np.intp, copy=False)
        tree = np.repeat(tree[split], 2)
        levels.append(level)
        trees.append(tree)
    nodes, tree_of = np.concatenate(levels), np.concatenate(trees)
    visited = np.zeros(len(left), bool)
    visited[nodes] = True
    if np.count_nonzero(visited) != len(nodes):
        raise KitError("a tree has a cycle, or a node with two parents")
    by_tree = np.argsort(tree_of, kind="stable")
    return nodes[by_tree], tree_of[by_tree]
