"""The hot loops. `compiled.py` hands this source to Numba, and small jobs run it as it stands.

The two steps and `add_leaves` are written so that they mean the same for single numbers and for NumPy
arrays. They share this file because Numba notices a change only in the file of the function that it caches.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from kit.numeric import Array

TILE = 128  # rows that walk a tree side by side, so that their loads overlap
FULL_LEVELS = 8  # below these, the rows that have arrived are set aside


class Plan(NamedTuple):
    """A forest laid out for walking without branches. A leaf leads to itself."""

    # Per tree. Indices are unsigned, which spares Numba its check for negative ones.
    root: Array
    depth: Array
    plain: Array  # every split is a threshold, and only NaN is missing
    # Per node.
    column: Array
    left: Array
    threshold: Array  # right if x >= threshold, for every engine; NaN where there is none
    missing_right: Array
    # Per node, and empty if all trees are plain.
    zero_is_missing: Array
    unseen_right: Array
    below: Array  # a code below all of the node's set, and one above
    above: Array
    bit_of_zero: Array  # where code 0 would lie in `bits`
    bits: Array


def plain_step(plan: Plan, node: Any, x: Any) -> Any:
    return plan.left[node] + ((x >= plan.threshold[node]) | ((x != x) & plan.missing_right[node]))


def step(plan: Plan, node: Any, x: Any) -> Any:
    """The node to which `node` sends the value `x`."""
    bit = plan.bit_of_zero[node] + np.int64(np.fmin(np.fmax(x, plan.below[node]), plan.above[node]))
    in_set = (plan.bits[bit >> 3] >> (bit & 7)) & 1 != 0
    right = (x >= plan.threshold[node]) | (in_set != plan.unseen_right[node])
    missing = (x != x) | ((x == 0) & plan.zero_is_missing[node])
    return plan.left[node] + ((~missing & right) | (missing & plan.missing_right[node]))


def add_leaves(sums: Array, values: Array, roots: Array, outputs: Array, leaves: Array) -> None:
    """Add tree after tree, in the precision of `sums` (outputs x rows)."""
    for tree in range(len(leaves)):
        for k in range(len(values)):
            total = sums[outputs[tree] + k]
            total += values[k, roots[tree] :][leaves[tree]]


def find_leaves_in_numpy(plan: Plan, matrix: Array, trees: Array, leaves: Array) -> None:
    """Fill `leaves` (trees x rows) with each row's leaf, counted from its tree's root."""
    advance = plain_step if plan.plain[trees].all() else step
    rows = np.arange(matrix.shape[1])
    roots, depths = plan.root[trees, None], plan.depth[trees]
    leaves[:] = roots
    for level in range(depths.max(initial=0)):
        deeper = depths > level
        node = leaves[deeper].astype(np.intp)
        leaves[deeper] = advance(plan, node, matrix[plan.column[node], rows])
    leaves -= roots


def find_leaves(plan: Plan, matrix: Array, trees: Array, leaves: Array) -> None:
    """The same, in the order that suits a processor's caches. Only of use compiled."""
    at = np.empty(TILE, np.uint32)
    moving = np.empty(TILE, np.uint32)
    for start in range(0, matrix.shape[1], TILE):
        tile = matrix[:, start : start + TILE]
        rows = tile.shape[1]
        for position, tree in enumerate(trees):
            root, depth, plain = plan.root[tree], plan.depth[tree], plan.plain[tree]
            for row in range(rows):
                at[row] = root
                moving[row] = row
            full = min(depth, FULL_LEVELS) if plain else 0
            for _ in range(full):
                for row in range(rows):
                    at[row] = plain_step(plan, at[row], tile[plan.column[at[row]], row])
            count = rows
            for _ in range(full, depth):
                kept = np.uint32(0)
                for index in range(count):
                    which = moving[index]
                    node = at[which]
                    x = tile[plan.column[node], which]
                    at[which] = plain_step(plan, node, x) if plain else step(plan, node, x)
                    moving[kept] = which
                    kept = np.uint32(kept + (at[which] != node))
                count = int(kept)
            found = leaves[position, start : start + rows]
            for row in range(rows):
                found[row] = at[row] - root
