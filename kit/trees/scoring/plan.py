"""A forest laid out for the loops that walk it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kit.errors import KitError
from kit.numeric import Array
from kit.trees.forest import LEAF, Forest, Missing, Nodes

MAX_CATEGORY_BYTES = 1 << 30
MOST_SWEPT = 128  # splits; in a larger tree, it is quicker to test only the rows that reach each


@dataclass(frozen=True, eq=False)
class Plan:
    nodes: Array  # one record each
    bits: Array  # for each category split and each of its codes, whether that goes right
    sweepable: Array  # per tree: it is small, and has only thresholds at which NaN alone is missing


def plan_of(forest: Forest) -> Plan:
    source = forest.nodes
    split = source.feature != LEAF
    fields = [
        ("bit_of_zero", np.int64),  # where code 0 would lie in `bits`
        ("threshold", forest.spec.arithmetic.inputs),  # right if x >= it, for every engine
        ("column", np.uint32),
        ("left", np.uint32),  # counted from the root, and followed by the right child; 0 on a leaf
        ("below", np.int32),  # a code below all of the node's set, and one above
        ("above", np.uint32),
        ("missing_right", bool),
        ("zero_is_missing", bool),
        ("categorical", bool),
    ]
    nodes = np.zeros(len(source), np.dtype(fields, align=True))
    nodes["threshold"] = thresholds = _thresholds(forest)
    nodes["column"] = source.feature * split
    nodes["left"] = (forest.left - forest.root.astype(np.int32)[forest.tree_of]) * split
    nodes["missing_right"] = ~source.missing_left
    nodes["zero_is_missing"] = zero_is_missing = source.missing_type == Missing.NAN_AND_ZERO
    nodes["categorical"] = source.categorical
    sweepable = forest.trees.size <= 2 * MOST_SWEPT + 1
    sweepable[forest.tree_of[source.categorical | zero_is_missing | np.isnan(thresholds)]] = False
    return Plan(nodes, _lay_out_sets(nodes, source), sweepable)


def _thresholds(forest: Forest) -> Array:
    """The least input that goes right."""
    exact, arithmetic = forest.nodes.threshold, forest.spec.arithmetic
    with np.errstate(over="ignore"):
        least = exact.astype(arithmetic.inputs)
        goes_left = np.flatnonzero(least <= exact if arithmetic.ties_go_left else least < exact)
        largest = least[goes_left] == np.inf
        least[goes_left] = np.where(largest, np.nan, np.nextafter(least[goes_left], np.inf))
    return least


def _lay_out_sets(nodes: Array, source: Nodes) -> Array:
    """A run of whole bytes per set, from just below its first code to just above its last."""
    sets = np.flatnonzero(source.categorical)
    counts, starts = source.category_count[sets], source.category_start[sets]
    codes = np.append(source.categories, 0).astype(np.int64)  # an empty set may come last
    below = codes[starts] - 1
    above = np.where(counts, codes[starts + counts - 1], below) + 1
    sizes = (above - below) // 8 + 1
    if sizes.sum() > MAX_CATEGORY_BYTES:
        raise KitError(
            "The model's category codes lie so far apart that scoring would need over 1 GiB for them. "
            "Compare stored predictions instead, or train on consecutive codes."
        )
    bit_of_zero = 8 * (np.cumsum(sizes) - sizes) - below
    nodes["below"][sets], nodes["above"][sets], nodes["bit_of_zero"][sets] = below, above, bit_of_zero
    bits = np.repeat(np.where(source.unseen_left[sets], 0, 0xFF).astype(np.uint8), sizes)
    members = np.repeat(bit_of_zero, counts) + source.categories
    np.bitwise_xor.at(bits, members >> 3, (1 << (members & 7)).astype(np.uint8))
    return bits
