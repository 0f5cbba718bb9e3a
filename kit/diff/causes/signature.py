"""What the first divergence looks like, which tells the mechanism behind it.

Up to that point both models saw the same gradients through the same splits. So a node there holds the same
rows unless other rows were drawn, and has the same best gain unless other candidates were offered.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from kit.diff.trees.nodes import Kind
from kit.diff.trees.tree_diff import Difference, TreeDiff
from kit.numeric import Array, absolute_gap, largest_finite
from kit.text import count, listed
from kit.trees.forest import LEAF

# Float32 sums in another order move by less than this share; real changes move by more.
_ROUNDING = 2e-5


class Mechanism(StrEnum):
    SCORING = "scoring"
    PREFIX = "prefix"
    FRAME = "frame"  # the trees agree, and something around them does not
    DRIFT = "drift"
    TIE = "tie"
    BINS = "bins"
    ROWS = "rows"
    CANDIDATES = "candidates"
    GROWTH = "growth"
    LEAVES = "leaves"
    START = "start"
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Signature:
    mechanism: Mechanism
    observation: str  # free of thresholds, category names and predictions, so that any view may show it


def read_signature(trees: TreeDiff | None) -> Signature:
    if trees is None:
        return Signature(Mechanism.UNCLEAR, "There are no trees to show where the results part.")
    if trees.equal:
        return Signature(Mechanism.SCORING, "The trees are equal, so the difference arose in scoring.")
    start_a, start_b = [np.array(side.spec.intercept) for side in (trees.a, trees.b)]
    if "outputs" in trees.model or (
        "intercept" in trees.model and not _rounding_apart(start_a, start_b, trees)
    ):
        return Signature(Mechanism.START, "The intercepts differ, so the models part before the first tree.")
    if not trees.differing:
        if set(trees.model) == {"intercept"}:
            return Signature(Mechanism.DRIFT, "The intercepts differ in their last digits.")
        if trees.only_a or trees.only_b or "best_iteration" in trees.model:
            shared = count(trees.compared, "tree")
            return Signature(Mechanism.PREFIX, f"The first {shared} are equal: one model stops earlier.")
        return Signature(
            Mechanism.FRAME, f"The trees are equal, but the models differ in {listed(trees.model)}."
        )
    assert trees.first is not None
    return Signature(*_read_first(trees, trees.first))


def _read_first(trees: TreeDiff, first: Difference) -> tuple[Mechanism, str]:
    a, b = trees.a, trees.b
    where = f"In tree {first.tree}"
    if first.kind == Kind.WEIGHT:
        # Dropping trees rescales earlier ones, so the real divergence lies later.
        return Mechanism.ROWS, f"{where} the weights differ: other trees were dropped."
    paths = [first.path[:depth] for depth in range(len(first.path) + 1)]
    way_a, way_b = ([side.find(first.tree, path) for path in paths] for side in (a, b))
    if _apart(a.nodes.cover[way_a], b.nodes.cover[way_b]):
        return Mechanism.ROWS, f"{where} the same splits hold other rows or weights (the covers differ)."
    if first.kind == Kind.LEAF:
        if not _rounding_apart(a.nodes.leaf[first.node_a], b.nodes.leaf[first.node_b], trees):
            return Mechanism.LEAVES, f"{where} the splits agree, but a leaf differs by more than rounding."
        flip = f", and a split first flips in tree {trees.first_split.tree}" if trees.first_split else ""
        return Mechanism.DRIFT, f"{where} a leaf differs in its last digits{flip}."
    if _apart(a.nodes.gain[way_a[:-1]], b.nodes.gain[way_b[:-1]], slack=50):
        return Mechanism.LEAVES, f"{where} the same splits of the same rows have other gains."
    if first.kind == Kind.SHAPE:
        return Mechanism.GROWTH, f"{where} one model splits a node that the other leaves whole."
    gain_a, gain_b = a.nodes.gain[[first.node_a]], b.nodes.gain[[first.node_b]]
    known = math.isfinite(gain_a[0] + gain_b[0])
    other_feature = first.kind == Kind.FEATURE
    if known and not _apart(gain_a, gain_b) and (other_feature or not _shifted_bins(trees)):
        return Mechanism.TIE, f"{where} two splits of the same gain tie, and the tie falls the other way."
    if not other_feature:
        name = a.spec.feature_name(a.nodes.feature[first.node_a])
        if not math.isfinite(a.nodes.cover[first.node_a] + b.nodes.cover[first.node_b]):
            return (
                Mechanism.UNCLEAR,
                f"{where} {name} is cut elsewhere; without covers, it cannot be told why.",
            )
        return Mechanism.BINS, f"{where} the same rows are split on {name} at another cut: the bins differ."
    if _shifted_bins(trees):
        return (
            Mechanism.BINS,
            f"{where} another feature wins, and the models cut their features at other values.",
        )
    if known:
        return Mechanism.CANDIDATES, f"{where} the same rows are split on another feature, at another gain."
    return Mechanism.UNCLEAR, f"{where} another feature is chosen; without gains, it cannot be told why."


def _apart(a: Array, b: Array, *, slack: float = 1) -> bool:
    """Whether known values differ by more than rounding."""
    with np.errstate(invalid="ignore"):
        return bool((np.abs(a - b) > slack * _ROUNDING * np.maximum(np.abs(a), np.abs(b))).any())


def _rounding_apart(a: Array, b: Array, trees: TreeDiff) -> bool:
    """Leaves are sums with cancellation, so their rounding scales with the leaves around them."""
    typical = largest_finite(trees.a.nodes.leaf[: trees.a.trees.size[:1].sum()]) / 100
    return a.shape == b.shape and absolute_gap(a, b).max() <= _ROUNDING * max(largest_finite(a, b), typical)


def _shifted_bins(trees: TreeDiff) -> bool:
    """With one set of bins, B reuses A's cuts about as often as A reuses its own."""
    seen_a, seen_b = trees.canonical
    (cuts_a, tree_a), (cuts_b, tree_b) = (
        ((side.nodes.feature + 1j * side.nodes.threshold)[at], side.tree_of[at])
        for side in (seen_a, seen_b)
        for at in [np.flatnonzero((side.nodes.feature != LEAF) & np.isfinite(side.nodes.threshold))[:20_000]]
    )
    known = cuts_a[tree_a % 2 == 0]
    own, other = (np.isin(cuts[tree % 2 == 1], known) for cuts, tree in ((cuts_a, tree_a), (cuts_b, tree_b)))
    if min(len(own), len(other)) < 50:
        return False
    noise = math.sqrt(0.25 / len(own) + 0.25 / len(other))
    return bool(own.mean() - other.mean() > max(3 * noise, 0.05))
