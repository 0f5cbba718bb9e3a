"""Which way a split sends a value, and the NumPy loops for small jobs. `loops.py` has those for large ones.

The tests mean the same for single numbers and for arrays, so both kinds of loop use them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from kit.numeric import Array

TILE = 2048  # rows that are swept side by side, few enough to stay in the processor's nearest cache


def choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    return np.where(condition, if_true, if_false)


def right_of_threshold(x: Any, threshold: Any, zero_is_missing: Any, missing_right: Any) -> Any:
    missing = (x != x) | ((x == 0) & zero_is_missing)
    return (missing & missing_right) | (~missing & (x >= threshold))


def right_of_set(x: Any, below: Any, above: Any, bit_of_zero: Any, missing_right: Any, bits: Array) -> Any:
    code = choose(x > below, x, below)
    bit = np.uint64(bit_of_zero + np.int64(choose(code < above, code, above)))
    return choose(x != x, missing_right, (bits[bit >> np.uint8(3)] >> (bit & np.uint8(7))) & np.uint8(1) != 0)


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
