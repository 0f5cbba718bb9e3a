"""The nodes of an XGBoost model, read field by field across all its trees."""

from __future__ import annotations

import numpy as np

from kit.errors import KitError
from kit.numeric import Array, ragged_positions
from kit.trees.parsing import COMPARE_PREDICTIONS, MAX_OUTPUTS, Ragged, bounded, require, unknown
from kit.trees.xgboost.document import TreeFields

_KNOWN = {
    *("id", "left_children", "right_children", "parents", "default_left"),
    *("split_indices", "split_conditions", "split_type", "base_weights", "leaf_weights"),
    *(
        "categories",
        "categories_nodes",
        "categories_segments",
        "categories_sizes",
        "loss_changes",
        "sum_hessian",
    ),
    *(f"tree_param.{name}" for name in ("num_nodes", "num_deleted", "num_feature", "size_leaf_vector")),
}


def read_nodes(trees: TreeFields) -> dict[str, Array]:
    """The roots and the per-node arguments of `assemble`."""
    if strange := trees.names - _KNOWN:
        raise unknown(f"the XGBoost tree field {min(strange)[:80]!r}")
    if not trees.count:
        needed = ("roots", "left", "right", "feature", "threshold", "leaf", "missing_left")
        return dict.fromkeys(needed, np.zeros(0, np.int32))
    left = trees.integers("left_children")
    sizes = left.sizes
    require(sizes.min() > 0 and (sizes == trees.parameter("num_nodes")).all(), "a tree lacks nodes")

    def integers(name: str) -> Array:
        return trees.integers(name).sized(sizes, name)

    def floats(name: str) -> Array:
        return trees.floats(name).sized(sizes, name)

    split = left.values != -1
    right, conditions = integers("right_children"), floats("split_conditions")
    stated = "tree_param.size_leaf_vector" in trees.names
    widths = np.maximum(trees.parameter("size_leaf_vector") if stated else [1], 1)
    if widths.min() != widths.max():
        raise KitError(f"this XGBoost model mixes trees with plain and vector leaves; {COMPARE_PREDICTIONS}")
    width = bounded(int(widths[0]), MAX_OUTPUTS, "values in a leaf")
    nodes = _children(left, right, split) | {
        "feature": integers("split_indices"),
        # No value is less than NaN, so all go right.
        "threshold": np.where(np.isnan(conditions), -np.inf, conditions),
        "missing_left": integers("default_left") != 0,
        "leaf": conditions if width == 1 else _vector_leaves(trees, left, right, width),
    }
    for name, field in (("gain", "loss_changes"), ("cover", "sum_hessian")):
        if field in trees.names:
            nodes[name] = floats(field)
    if "split_type" in trees.names and (kinds := trees.integers("split_type")).values.any():
        kind = kinds.sized(sizes, "split_type")
        if kind.min() < 0 or kind.max() > 1:
            raise unknown("one of this model's kinds of split")
        nodes |= _categories(trees, left, (kind == 1) & split)
    return nodes


def _children(left: Ragged, right: Array, split: Array) -> dict[str, Array]:
    low, high = np.minimum(left.values, right), np.maximum(left.values, right)
    inside = np.maximum.reduceat(high * split, left.starts) < left.sizes
    require(inside.all() and not (split & (low < 1)).any(), "a split points outside its tree, or at its root")
    root = np.repeat(left.starts.astype(np.int32), left.sizes)
    lefts, rights = left.values + root * split, right + root
    # With one parent each, no cycle can be reached. A walk would take long to find that out.
    has_parent = np.zeros(len(split), bool)
    splits = np.flatnonzero(split)
    has_parent[lefts[splits]] = has_parent[rights[splits]] = True
    require(np.count_nonzero(has_parent) == 2 * len(splits), "a tree has a cycle, or a node with two parents")
    return {"roots": left.starts, "left": lefts, "right": rights}


def _vector_leaves(trees: TreeFields, left: Ragged, right: Array, width: int) -> Array:
    if "leaf_weights" not in trees.names:
        return trees.floats("base_weights").sized(left.sizes * width, "base_weights").reshape(-1, width)
    # From 3.2, a leaf's right child is its number in a list of leaves.
    weights, leaves = trees.floats("leaf_weights"), np.flatnonzero(left.values == -1)
    tree = np.repeat(np.arange(trees.count), left.sizes)[leaves]
    counts = np.bincount(tree, minlength=trees.count)
    vectors = weights.sized(counts * width, "leaf_weights").reshape(-1, width)
    require(((right[leaves] >= 0) & (right[leaves] < counts[tree])).all(), "a leaf has no values")
    require(2 * len(leaves) > len(right), "a tree lacks leaves")
    values = np.zeros((len(right), width), np.float32)
    values[leaves] = vectors[weights.starts[tree] // width + right[leaves]]
    return values


def _categories(trees: TreeFields, left: Ragged, categorical: Array) -> dict[str, Array]:
    listed, codes = trees.integers("categories_nodes"), trees.integers("categories")
    starts, counts = (
        trees.integers(name).sized(listed.sizes, name).astype(np.int64)
        for name in ("categories_segments", "categories_sizes")
    )
    tree = np.repeat(np.arange(trees.count), listed.sizes)
    nodes = listed.values + left.starts[tree]
    room = codes.sizes[tree]
    fits = (listed.values >= 0) & (listed.values < left.sizes[tree])
    fits &= (starts >= 0) & (starts <= room) & (counts >= 0) & (counts <= room - starts)
    sound = fits.all() and (np.diff(nodes) > 0).all() and counts.sum() <= len(codes.values)
    require(sound and categorical[nodes].sum() == categorical.sum(), "a split's categories are damaged")
    category_count = np.zeros(len(categorical), np.int32)
    category_count[nodes] = counts
    return {
        "categorical": categorical,
        "unseen_left": categorical,
        "category_count": category_count,
        "categories": codes.values[ragged_positions(codes.starts[tree] + starts, counts)],
    }
