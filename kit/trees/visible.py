"""An H2O forest as H2O's tree API shows it, so that it can be compared with one that was read that way."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from kit.numeric import Array, ragged_positions
from kit.trees.forest import LEAF, Forest
from kit.trees.spec import Spec

# In `Spec.about`: a `Shown` as three lists, with an entry for each category split. Without it, every split
# counts as a bitset over all levels, which by default is right for features of up to 32 levels.
BITSET_RANGES = "bitset ranges"


class Shown(NamedTuple):
    """The codes that the API follows through each split. It is silent on the others from there down."""

    first: Array
    end: Array  # past the last that a bitset covers; 0 for a split without a bitset
    tie: Array  # the code that equals a split's threshold, which the API loses; else -1


def as_visible(forest: Forest) -> Forest:
    """Blank what the API hides. Where a missing direction is hidden, missing and unseen values go right."""
    if forest.spec.engine != "h2o":
        return forest
    nodes, branch = forest.nodes, _branches(forest)
    missing_left = nodes.missing_left & _reached_by_missing(forest, branch)
    levels = np.array([*(len(feature.levels or ()) for feature in forest.spec.features), 0])[nodes.feature]
    everything = Shown(np.zeros_like(levels), levels, np.full_like(levels, -1))
    if BITSET_RANGES in forest.spec.about:
        ranges = np.array(everything)
        ranges[:, nodes.categorical] = forest.spec.about[BITSET_RANGES]
        first, end, tie = ranges
        shown = Shown(first, np.where(end > 0, np.minimum(end, levels), levels), tie)
        # At a split without a bitset, the API starts again from all levels.
        forest = _with_shown_levels(forest, missing_left, np.where(end > 0, branch, -1), shown)
    forest = _with_shown_levels(forest, missing_left, branch, everything)
    unknown = np.full(len(nodes), np.nan, np.float32)
    return Forest(visible_spec(forest.spec), forest.trees, replace(forest.nodes, gain=unknown, cover=unknown))


def _branches(forest: Forest) -> Array:
    """For each split, the child that leads to it from the nearest split above on its feature, or -1."""
    feature, parent = forest.nodes.feature, forest.parent
    branch = np.full(len(feature), -1, np.int32)
    node = child = np.flatnonzero(feature != LEAF)
    while len(node):
        above = parent[child]
        found = (above >= 0) & (feature[above] == feature[node])
        branch[node[found]] = child[found]
        onward = (above >= 0) & ~found
        node, child = node[onward], above[onward]
    return branch


def _reached_by_missing(forest: Forest, branch: Array) -> Array:
    reached = np.ones(len(branch), bool)
    node = np.flatnonzero(branch >= 0)
    child = branch[node]
    while len(node):
        above = forest.parent[child]
        reached[node] &= forest.nodes.missing_left[above] == (forest.left[above] == child)
        onward = branch[above] >= 0
        node, child = node[onward], branch[above][onward]
    return reached


def _with_shown_levels(forest: Forest, missing_left: Array, branch: Array, followed: Shown) -> Forest:
    """List, against `missing_left`, only the codes that each split above covers and sends this way."""
    nodes, (first, end, tie) = forest.nodes, followed
    listed = np.repeat(np.arange(len(nodes)), nodes.category_count) << 32 | nodes.categories
    listed = np.append(listed, np.iinfo(np.int64).max)  # so that every search lands on an entry

    def goes_left(node: Array, code: Array) -> Array:
        key = node.astype(np.int64) << 32 | code
        return (listed[np.searchsorted(listed, key)] == key) != nodes.unseen_left[node]

    turned = nodes.categorical & (nodes.unseen_left != missing_left)
    counts = np.where(turned, end - first, nodes.category_count)
    owner = np.repeat(np.arange(len(nodes)), counts)
    codes = ragged_positions(first, counts)
    codes[~turned[owner]] = nodes.categories_of(np.flatnonzero(~turned))
    shown = goes_left(owner, codes) != missing_left[owner]
    entry = np.flatnonzero(shown & (branch[owner] >= 0))
    child = branch[owner[entry]]
    while len(entry):
        above, code = forest.parent[child], codes[entry]
        covered = (first[above] <= code) & (code < end[above]) & (code != tie[above])
        shown[entry] = covered & (goes_left(above, code) == (forest.left[above] == child))
        onward = shown[entry] & (branch[above] >= 0)
        entry, child = entry[onward], branch[above][onward]
    blanked = replace(
        nodes,
        missing_left=missing_left,
        unseen_left=missing_left & nodes.categorical,
        category_count=np.bincount(owner[shown], minlength=len(nodes)).astype(np.int32),
        categories=codes[shown].astype(np.int32),
    )
    return replace(forest, nodes=blanked)


def visible_spec(spec: Spec) -> Spec:
    """The API says that classes were balanced, calibrated or encoded, but not by what numbers."""
    if spec.engine != "h2o":
        return spec
    extras = {name: value for name, value in spec.extras.items() if name != "priors"}
    unscorable = {}
    if "balanced priors" in extras:
        del extras["balanced priors"]
        unscorable["balance_classes"] = True
    if "calibration" in extras:
        unscorable["calibration"] = extras.pop("calibration")["method"]
    if unscorable:
        extras["hidden corrections"] = unscorable
    if "encoding" in extras:
        extras["encoding"] = {key: extras["encoding"][key] for key in ("name", "columns")}
    about = {key: value for key, value in spec.about.items() if key != BITSET_RANGES}
    return msgspec.structs.replace(spec, extras=extras, about=about)
