"""The tree blocks of a LightGBM model, read field by field across all of them."""

from __future__ import annotations

import numpy as np

from kit.errors import KitError
from kit.numeric import Array, ragged_positions
from kit.trees.forest import Missing
from kit.trees.parsing import COMPARE_PREDICTIONS, Ragged, parse_lists, require, set_bits, unknown

_KNOWN = {
    *(b"num_leaves", b"num_cat", b"split_feature", b"split_gain", b"threshold", b"decision_type"),
    *(b"left_child", b"right_child", b"leaf_value", b"leaf_weight", b"leaf_count", b"internal_value"),
    *(b"internal_weight", b"internal_count", b"cat_boundaries", b"cat_threshold", b"is_linear", b"shrinkage"),
}
_MISSING_TYPES = np.array([Missing.AS_ZERO, Missing.NAN_AND_ZERO, Missing.NAN], np.uint8)


class _Blocks:
    def __init__(self, blocks: list[bytes]) -> None:
        self.trees = []
        for position, block in enumerate(blocks):
            number, *lines = filter(None, block.split(b"\n"))
            tree = dict(line.partition(b"=")[::2] for line in lines)
            if tree.get(b"is_linear", b"0") != b"0":
                raise KitError(
                    f"this LightGBM model has linear trees, which are not read; {COMPARE_PREDICTIONS}"
                )
            require(int(number) == position and len(tree) == len(lines), "a tree is missing or malformed")
            self.trees.append(tree)
        if strange := set().union(*self.trees) - _KNOWN:
            raise unknown(f"the LightGBM tree field {min(strange)[:80].decode()!r}")

    def lists(self, name: str, kind: type[int] | type[float]) -> Ragged:
        key = name.encode()
        texts = [tree.get(key, b"").strip().replace(b" ", b",") for tree in self.trees]
        return parse_lists([_quoted(text) if b"n" in text else text for text in texts], kind)

    def values(self, name: str, kind: type[int] | type[float], sizes: Array) -> Array:
        return self.lists(name, kind).sized(sizes, name)


def _quoted(text: bytes) -> bytes:
    return text.replace(b"inf", b'"inf"').replace(b"nan", b'"nan"').replace(b'-"', b'"-')


def read_nodes(blocks: list[bytes]) -> dict[str, Array]:
    """The roots and the per-node arguments of `assemble`: all the splits, then all the leaves."""
    trees = _Blocks(blocks)
    one_each = np.ones(len(blocks), np.int64)
    leaves = trees.lists("leaf_value", float)
    leaves.sized(trees.values("num_leaves", int, one_each), "leaf_value")
    sizes = leaves.sizes - 1
    decision = trees.values("decision_type", int, sizes)
    threshold = trees.values("threshold", float, sizes)
    if ((decision < 0) | (decision >> 2 >= len(_MISSING_TYPES))).any():
        raise unknown("one of this model's kinds of split")
    require(not np.isnan(threshold).any(), "a threshold is NaN")
    tree = np.repeat(np.arange(len(blocks)), sizes)
    first_split, first_leaf = np.cumsum(sizes) - sizes, len(tree) + leaves.starts

    def children(name: str) -> Array:
        child = trees.values(name, int, sizes)
        index = np.where(child < 0, first_leaf[tree] + ~child, first_split[tree] + child)
        # A split is numbered after its parent, which rules out cycles.
        inside = np.where(child < 0, ~child <= sizes[tree], child < sizes[tree]) & (
            index > np.arange(len(tree))
        )
        require(inside.all(), "a split points outside its tree, or back up it")
        return index

    def per_node(values: Array, *, on_leaves: int = 0) -> Array:
        return np.concatenate([values, np.full(len(leaves.values), on_leaves, values.dtype)])

    categorical, missing_type = decision & 1 != 0, _MISSING_TYPES[decision >> 2]
    missing_left = np.where(missing_type == Missing.AS_ZERO, threshold >= 0, decision & 2 != 0)
    counts = np.zeros(len(tree), np.int32)
    counts[categorical], codes = _categories(trees, tree[categorical], threshold[categorical])
    return {
        "roots": np.where(sizes > 0, first_split, first_leaf),
        "left": per_node(children("left_child"), on_leaves=-1),
        "right": per_node(children("right_child")),
        "feature": per_node(trees.values("split_feature", int, sizes)),
        "threshold": per_node(threshold),
        "leaf": np.concatenate([np.zeros(len(tree)), leaves.values]),
        "missing_left": per_node(missing_left & ~categorical),
        "missing_type": per_node(missing_type),
        "categorical": per_node(categorical),
        "category_count": per_node(counts),
        "categories": codes,
    } | _statistics(trees, len(tree), len(leaves.values))


def _categories(trees: _Blocks, tree: Array, position: Array) -> tuple[Array, Array]:
    """The codes that go left at each split by category. `position` numbers the bitsets of its tree."""
    bounds, words = trees.lists("cat_boundaries", int), trees.lists("cat_threshold", int)
    damaged = "a split's categories are damaged"
    require(((position >= 0) & (position + 1 < bounds.sizes[tree]) & (position % 1 == 0)).all(), damaged)
    at = bounds.starts[tree] + position.astype(np.int64)
    start, end = bounds.values[at], bounds.values[at + 1]
    fits = ((start >= 0) & (start <= end) & (end <= words.sizes[tree])).all()
    require(fits and (end - start).sum() <= len(words.values) and not (words.values >> 32).any(), damaged)
    packed = words.values[ragged_positions(words.starts[tree] + start, end - start)].astype("<u4")
    owner, codes = set_bits(packed.view(np.uint8), 4 * (end - start))
    return np.bincount(owner, minlength=len(tree)), codes


def _statistics(trees: _Blocks, splits: int, leaves: int) -> dict[str, Array]:
    """Gains and row counts, where every tree has them."""
    gain = np.concatenate([trees.lists("split_gain", float).values, np.zeros(leaves)])
    cover = np.concatenate([trees.lists(name, int).values for name in ("internal_count", "leaf_count")])
    return {
        name: values for name, values in (("gain", gain), ("cover", cover)) if len(values) == splits + leaves
    }
