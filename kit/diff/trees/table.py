"""Every difference between two forests as a table, with both values."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from kit.arrow import names_at
from kit.diff.trees.nodes import Kind
from kit.numeric import Array
from kit.trees.forest import LEAF, Forest, Missing

if TYPE_CHECKING:
    from kit.diff.trees.tree_diff import TreeDiff


def node_table(diff: TreeDiff) -> pa.Table:
    a, b = diff.a, diff.b
    longer = b if diff.only_b else a
    # A weight or an absent tree belongs to no node, and is listed at the root, ahead of the tree's nodes.
    whole = np.concatenate([np.flatnonzero(diff.reweighted), np.arange(diff.compared, len(longer.trees))])
    order = np.argsort(np.concatenate([whole, diff.tree]), kind="stable")

    def merged(for_whole_trees: Array, for_nodes: Array) -> Array:
        return np.concatenate([for_whole_trees, for_nodes])[order]

    def roots(forest: Forest) -> Array:
        return np.append(forest.root, -1)[np.minimum(whole, len(forest.trees))]

    tree = merged(whole, diff.tree)
    node_a, node_b = merged(roots(a), diff.node_a), merged(roots(b), diff.node_b)
    kind = merged(np.where(whole < diff.compared, Kind.WEIGHT, Kind.ABSENT), diff.kinds)
    labelled = a if a.spec.classes else b if b.spec.classes else longer
    outputs = range(max(a.spec.outputs, b.spec.outputs))
    columns = {
        "tree": tree,
        "round": longer.trees.round[tree],
        "class": names_at([labelled.spec.output_name(index) for index in outputs], longer.trees.output[tree]),
        "path": pa.array(np.append(_paths(a), "")[node_a], pa.string()),
        "kind": names_at([str(each) for each in Kind], kind),
        "cascade": merged(np.zeros(len(whole), bool), diff.cascade),
    }
    described = {"a": _describe(a, node_a), "b": _describe(b, node_b)}
    return pa.table(
        columns | {f"{name}_{side}": described[side][name] for name in described["a"] for side in "ab"}
    )


def _paths(forest: Forest) -> Array:
    paths = np.full(len(forest.nodes), "", object)
    level = forest.root
    while len(splits := level[forest.nodes.feature[level] != LEAF]):
        left = forest.left[splits]
        paths[left], paths[left + 1] = paths[splits] + "L", paths[splits] + "R"
        level = np.concatenate([left, left + 1])
    return paths


def _describe(forest: Forest, at: Array) -> dict[str, pa.Array]:
    nodes, spec, absent = forest.nodes, forest.spec, at < 0

    def pick(column: Array) -> Array:
        return column[at] if len(column) else np.zeros((len(at), *column.shape[1:]), column.dtype)

    feature = pick(nodes.feature)
    no_split, no_leaf = absent | (feature == LEAF), absent | (feature != LEAF)
    categorical = pick(nodes.categorical) & ~absent
    sets = np.full(len(at), None, object)
    for row in np.flatnonzero(categorical):
        side = "right" if nodes.unseen_left[at[row]] else "left"
        sets[row] = f"{side}: {', '.join(forest.level_names(at[row]))}"
    suffix = {Missing.NAN: "", Missing.NAN_AND_ZERO: ", with zero", Missing.AS_ZERO: ", as zero"}
    directions = [side + suffix[kind] for kind in Missing for side in ("right", "left")]
    direction = 2 * pick(nodes.missing_type).astype(np.int8) + pick(nodes.missing_left)
    leaves = pick(nodes.leaf)
    return {
        "feature": names_at(
            list(map(spec.feature_name, range(len(spec.features)))), np.where(no_split, -1, feature)
        ),
        "threshold": pa.array(pick(nodes.threshold), mask=no_split | categorical),
        "categories": pa.array(sets, pa.string()),
        "missing": names_at(directions, np.where(no_split, -1, direction)),
        "leaf": pa.array(leaves[:, 0], mask=no_leaf)
        if forest.width == 1
        else pa.array([" ".join(map(repr, row)) for row in leaves.tolist()], pa.string(), mask=no_leaf),
        "weight": pa.array(pick(forest.trees.weight[forest.tree_of]), mask=absent),
        "gain": pa.array(pick(nodes.gain), mask=no_split),
        "cover": pa.array(pick(nodes.cover), mask=absent),
    }
