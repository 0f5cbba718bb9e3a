"""The tree files of an H2O MOJO, decoded one depth at a time across all trees."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kit.numeric import Array, ragged_positions
from kit.trees.parsing import at_every_byte, bounded, require, set_bits
from kit.trees.spec import Spec
from kit.trees.visible import Shown

MAX_DEPTH = 10_000
MAX_CATEGORIES = 2**27
ZERO_TREE = b"\0\xff\xff\0\0\0\0"

_SINGLE_LEAF = ZERO_TREE[1:3]
_RETIRED, _SHORT_BITSET, _LONG_BITSET = 0x04, 0x08, 0x0C
_MISSING_AGAINST_REST = 1
_MISSING_LEFT = np.array([False, False, True, False, True, False])
_STATISTICS = np.dtype([("ids", "<i4", 2), ("weight", "<f4", 2), ("rest", "V24")])
_DAMAGED = "a tree's bytes do not add up"


class _Bytes:
    """Numbers at any offsets. The padding lets a damaged node be read before it is refused."""

    def __init__(self, pieces: Sequence[bytes]) -> None:
        self.content = b"".join([*pieces, bytes(32)])

    def read(self, dtype: str, offsets: Array) -> Array:
        return at_every_byte(self.content, f"<{dtype}")[offsets]


def read_nodes(
    spec: Spec, trees: Sequence[bytes], statistics: Sequence[bytes]
) -> tuple[dict[str, Array], Shown]:
    """The roots and the per-node arguments of `assemble`, and what the tree API would show of the sets."""
    data = _Bytes(trees)
    offset, split = _walk(data, trees)
    splits, at = np.flatnonzero(split), offset[split]

    def per_node(values: Array) -> Array:
        spread = np.zeros(len(split), values.dtype)
        spread[splits] = values
        return spread

    feature, missing_code = data.read("u2", at + 1).astype(np.int32), data.read("u1", at + 3)
    require(feature.max(initial=-1) < len(spec.features), "a split uses a feature that it does not have")
    require(missing_code.max(initial=0) < len(_MISSING_LEFT), "a split has no missing direction")
    missing_left, against_rest = _MISSING_LEFT[missing_code], missing_code == _MISSING_AGAINST_REST
    threshold = np.where(against_rest, np.nan, data.read("f4", at + 4))
    by_bitset = (data.read("u1", at) & _SHORT_BITSET != 0) & ~against_rest
    categorical = np.array([item.categorical for item in spec.features], bool)[feature]
    require(categorical[by_bitset].all(), "a numeric column has a split by category")
    levels = np.array([len(item.levels or ()) for item in spec.features], np.int64)[feature]

    # Unseen levels go with missing values, so each split lists the levels that go the other way.
    sets, cuts = np.flatnonzero(by_bitset), np.flatnonzero(categorical & ~by_bitset)
    set_counts, set_codes = _bitset_codes(data, at[sets], levels[sets], missing_left[sets])
    cut_counts, cut_codes = _threshold_codes(threshold[cuts], levels[cuts], missing_left[cuts])
    counts = np.zeros(len(at), np.int32)
    counts[sets], counts[cuts] = set_counts, cut_counts
    codes, from_bitset = np.empty(counts.sum(), np.int32), np.repeat(by_bitset, counts)
    codes[from_bitset], codes[~from_bitset] = set_codes, cut_codes

    left = np.where(split, len(trees) + 2 * (np.cumsum(split) - 1), -1)
    shown = _shown(data, trees, at[categorical])
    return {
        "roots": np.arange(len(trees)),
        "left": left,
        "right": left + 1,
        "feature": per_node(feature),
        "threshold": per_node(threshold),
        "leaf": data.read("f4", offset),
        "missing_left": per_node(missing_left),
        "categorical": per_node(categorical),
        "unseen_left": per_node(missing_left),
        "category_count": per_node(counts),
        "categories": codes,
        "cover": _cover(b"".join(statistics), at, split[: len(trees)]),
    }, shown


def _shown(data: _Bytes, trees: Sequence[bytes], at: Array) -> Shown:
    """Which codes each category split covers, in a Forest's order. That decides no prediction."""
    tree_of = np.searchsorted(np.cumsum([len(tree) for tree in trees]), at, side="right")
    at = at[np.argsort(tree_of, kind="stable")]
    has_payload, kind = data.read("u1", at + 3) != _MISSING_AGAINST_REST, data.read("u1", at) & _LONG_BITSET
    short, long, cut = (has_payload & (kind == each) for each in (_SHORT_BITSET, _LONG_BITSET, 0))
    first = np.where(long, data.read("u2", at + 4), 0)
    end = first + np.where(long, data.read("u4", at + 6), 32 * short)
    threshold = np.where(cut, data.read("f4", at + 4), -1)
    is_code = (threshold == np.floor(threshold)) & (np.abs(threshold) < 2**31)
    return Shown(first, end, np.where(is_code, threshold, -1).astype(np.int64))


def _walk(data: _Bytes, trees: Sequence[bytes]) -> tuple[Array, Array]:
    """Each node's offset and whether it splits: the roots, then the two children of each split in turn."""
    sizes = np.array([len(tree) for tree in trees], np.int64)
    split = np.array([tree[1:3] != _SINGLE_LEAF for tree in trees], bool)
    end = np.cumsum(sizes)
    start = end - sizes + 3 * ~split
    starts, splits = [start], [split]
    while len(start):
        bounded(len(starts) - 1, MAX_DEPTH, "levels in a tree")
        require(np.where(split, end - start >= 12, end - start == 4).all(), _DAMAGED)
        start, end = start[split], end[split]
        flags = data.read("u1", start).astype(np.int64)
        left = start + 4 + _payload_size(data, start, flags & 0x0C)
        require((left + 8 <= end).all(), _DAMAGED)
        left_kind, right_kind = flags >> 4 & 3, flags >> 6
        require(not (left_kind % 3).any() and not (right_kind % 3).any(), _DAMAGED)
        width = np.where(left_kind, 0, (flags & 3) + 1)
        left_size = np.where(left_kind, 4, data.read("u4", left) & ((1 << 8 * width) - 1))
        left += width
        start, end = _pairs(left, left + left_size), _pairs(left + left_size, end)
        split = _pairs(left_kind, right_kind) == 0
        starts.append(start)
        splits.append(split)
    return np.concatenate(starts), np.concatenate(splits)


def _pairs(left: Array, right: Array) -> Array:
    return np.stack([left, right], axis=1).ravel()


def _payload_size(data: _Bytes, at: Array, kind: Array) -> Array:
    require((kind != _RETIRED).all(), "a split is of a retired kind")
    size = np.where(kind == _LONG_BITSET, 6 + (data.read("u4", at + 6).astype(np.int64) + 7) // 8, 4)
    return np.where(data.read("u1", at + 3) == _MISSING_AGAINST_REST, 0, size)


def _bitset_codes(data: _Bytes, at: Array, levels: Array, missing_left: Array) -> tuple[Array, Array]:
    """A set bit goes right, and a code that the bitset does not cover goes with the missing values."""
    long = data.read("u1", at) & 0x0C == _LONG_BITSET
    first = np.where(long, data.read("u2", at + 4), 0).astype(np.int64)
    bits = np.clip(levels - first, 0, np.where(long, data.read("u4", at + 6), 32))
    sizes = (bits + 7) // 8
    packed = data.read("u1", ragged_positions(at + np.where(long, 10, 4), sizes))
    packed ^= np.repeat(np.where(missing_left, 0, 0xFF).astype(np.uint8), sizes)
    partial = bits % 8 != 0
    packed[np.cumsum(sizes)[partial] - 1] &= ((1 << bits[partial] % 8) - 1).astype(np.uint8)
    bounded(int(np.bitwise_count(packed).sum()), MAX_CATEGORIES, "levels in its splits")
    owner, bit = set_bits(packed, sizes)
    return np.bincount(owner, minlength=len(at)), bit + first[owner]


def _threshold_codes(threshold: Array, levels: Array, missing_left: Array) -> tuple[Array, Array]:
    """Codes from the threshold up go right. With a NaN threshold, none does."""
    first_right = np.clip(np.fmin(np.ceil(threshold), levels), 0, None).astype(np.int64)
    counts = np.where(missing_left, levels - first_right, first_right)
    bounded(int(counts.sum()), MAX_CATEGORIES, "levels in its splits")
    return counts, ragged_positions(np.where(missing_left, first_right, 0), counts)


def _cover(statistics: bytes, at: Array, root_splits: Array) -> Array:
    """The weight of the training rows at each node, from records that lie in the order of the splits."""
    roots = len(root_splits)
    cover = np.full(roots + 2 * len(at), np.nan, np.float32)
    if len(statistics) == len(at) * _STATISTICS.itemsize:
        children = cover[roots:].reshape(-1, 2)
        children[np.argsort(at, kind="stable")] = np.frombuffer(statistics, _STATISTICS)["weight"]
        cover[:roots][root_splits] = children[: root_splits.sum()].sum(axis=1)
    return cover
