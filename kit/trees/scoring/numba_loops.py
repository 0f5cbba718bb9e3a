"""The loops for large jobs. `machine_code.py` imports this only when it has no machine code for them yet.

That code runs without Numba, so it takes bare pointers, allocates nothing and raises nothing.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.extending import overload, register_jitable
from numba.np.numpy_support import carray

from kit.numeric import Array
from kit.trees.scoring.splits import choose, right_of_set, right_of_threshold

_standalone = register_jitable(forceinline=True, error_model="numpy")
_standalone(right_of_threshold)
_standalone(right_of_set)
overload(choose, strict=False)(
    lambda *_: lambda condition, if_true, if_false: if_true if condition else if_false
)

TILE = 2048  # rows that are swept side by side, few enough to stay in the processor's nearest cache
_UNSTATED = (1 << 32) - 1  # the length of an array whose length no loop asks for


def find_leaves(
    nodes: Any,
    bits: Any,
    matrix: Any,
    roots: Any,
    sweepable: Any,
    leaves: Any,
    room: Any,
    trees: int,
    rows: int,
) -> None:
    """As in `numpy_loops.py`. `room` is scratch space: two numbers per row, and three per level of a tree."""
    nodes, bits, room = carray(nodes, _UNSTATED), carray(bits, _UNSTATED), carray(room, _UNSTATED)
    matrix, leaves = carray(matrix, (_UNSTATED, rows)), carray(leaves, (trees, rows))
    sweepable = carray(sweepable, trees)
    for start in range(0, rows, TILE):
        for tree in range(trees):
            if sweepable[tree]:
                _sweep(nodes[roots[tree] :], matrix, start, leaves[tree][start : start + TILE])
    for tree in range(trees):
        if not sweepable[tree]:
            _partition(nodes[roots[tree] :], bits, matrix, leaves[tree], room)


@_standalone
def _sweep(tree: Array, matrix: Array, start: int, found: Array) -> None:
    """Test a tile of rows at every split. That is wasteful, but a processor tests up to 16 values at once."""
    for row in range(len(found)):
        found[row] = 0
    at, size = 0, 1
    while at < size:
        node = tree[at]
        here, left, right = np.uint32(at), node["left"], np.uint32(node["left"] + 1)
        x, threshold, missing_right = matrix[node["column"]][start:], node["threshold"], node["missing_right"]
        if left:
            size = left + 2
            for row in range(len(found)):
                goes_right = (not x[row] < threshold) if missing_right else x[row] >= threshold
                child, reached = right if goes_right else left, found[row]
                found[row] = child if reached == here else reached
        at += 1


@_standalone
def _partition(tree: Array, bits: Array, matrix: Array, found: Array, room: Array) -> None:
    """Sort the rows down the tree, depth first, so that each split reads only the rows that reach it."""
    order, aside, stack = room[: len(found)], room[len(found) :], room[2 * len(found) :]
    for row in range(len(order)):
        order[row] = row
    stack[0], stack[1], stack[2], top = 0, 0, len(order), 3  # a node, and its range of `order`
    while top:
        top -= 3
        at, low, high = stack[top], stack[top + 1], stack[top + 2]
        node, rows = tree[at], order[low:high]
        if not node["left"]:
            for index in range(len(rows)):
                found[rows[index]] = at
            continue
        x, lefts = matrix[node["column"]], np.uint64(0)
        # Read once, so that they stay in registers.
        categorical, missing_right = node["categorical"], node["missing_right"]
        threshold, zero_is_missing = node["threshold"], node["zero_is_missing"]
        below, above, bit_of_zero = np.float64(node["below"]), np.float64(node["above"]), node["bit_of_zero"]
        for index in range(len(rows)):
            row = rows[index]
            if categorical:
                right = right_of_set(np.float64(x[row]), below, above, bit_of_zero, missing_right, bits)
            else:
                right = right_of_threshold(x[row], threshold, zero_is_missing, missing_right)
            # Written to both sides and kept on one, as the processor could not foresee a branch here.
            rows[lefts] = aside[np.uint64(index) - lefts] = row
            lefts += np.uint64(not right)
        rights = rows[lefts:]
        for index in range(len(rights)):
            rights[index] = aside[index]
        if len(rights):
            stack[top], stack[top + 1], stack[top + 2] = node["left"] + 1, low + lefts, high
            top += 3
        if lefts:
            stack[top], stack[top + 1], stack[top + 2] = node["left"], low, low + lefts
            top += 3


def add_leaves(
    sums: Any,
    values: Any,
    roots: Any,
    outputs: Any,
    leaves: Any,
    width: int,
    nodes: int,
    trees: int,
    rows: int,
) -> None:
    """As in `numpy_loops.py`."""
    sums, values = carray(sums, (_UNSTATED, rows)), carray(values, (width, nodes))
    leaves = carray(leaves, (trees, rows))
    for tree in range(trees):
        for part in range(width):
            total, value, found = sums[outputs[tree] + part], values[part][roots[tree] :], leaves[tree]
            for row in range(rows):
                total[row] += value[found[row]]
