"""The loops for small jobs."""

from __future__ import annotations

import numpy as np

from kit.numeric import Array
from kit.trees.scoring.splits import choose, right_of_set, right_of_threshold


def find_leaves(nodes: Array, bits: Array, matrix: Array, roots: Array, depths: Array, leaves: Array) -> None:
    """Fill `leaves` (trees x rows) with each row's leaf, counted from its tree's root."""
    leaves[:] = 0
    rows = np.arange(matrix.shape[1])
    for level in range(depths.max(initial=0)):
        deeper = depths > level
        at = leaves[deeper]
        node = nodes.take(roots[deeper, None] + at)
        x, missing_right = matrix[node["column"], rows], node["missing_right"]
        right = right_of_threshold(x, node["threshold"], node["zero_is_missing"], missing_right)
        if node["categorical"].any():
            by_set = right_of_set(x, node["below"], node["above"], node["bit_of_zero"], missing_right, bits)
            right = choose(node["categorical"], by_set, right)
        leaves[deeper] = at + (node["left"] != 0) * (node["left"] + right - at)


def add_leaves(sums: Array, values: Array, roots: Array, outputs: Array, leaves: Array) -> None:
    """Add tree after tree to `sums` (outputs x rows), in its precision. `values` is width x nodes."""
    with np.errstate(all="ignore"):
        for root, output, found in zip(roots.tolist(), outputs.tolist(), leaves, strict=True):
            sums[output : output + len(values)] += values[:, root:][:, found]
