"""Which codes each bitset of a MOJO covers. That decides no prediction, only what the tree API shows."""

from __future__ import annotations

import io
import zipfile
from dataclasses import replace

import msgspec
import numpy as np

from kit.trees.forest import Forest
from kit.trees.mojo_trees import _LONG_BITSET, _MISSING_AGAINST_REST, _SHORT_BITSET, ZERO_TREE, _Bytes, _walk
from kit.trees.visible import BITSET_RANGES, Shown

_SHORT_CODES = 32


def with_bitset_ranges(forest: Forest, content: bytes) -> Forest:
    """`content` is the MOJO, straight from H2O, that the forest was read from."""
    if not forest.nodes.categorical.any():
        return forest
    archive = zipfile.ZipFile(io.BytesIO(content))
    present = set(archive.namelist())
    places = zip(forest.trees.output, forest.trees.round, strict=True)
    names = (f"trees/t{output:02d}_{round_:03d}.bin" for output, round_ in places)
    trees = [archive.read(name) if name in present else ZERO_TREE for name in names]
    data = _Bytes(trees)
    offset, _ = _walk(data, trees)
    tree_of = np.searchsorted(np.cumsum([len(tree) for tree in trees]), offset, side="right")
    at = offset[np.argsort(tree_of, kind="stable")][forest.nodes.categorical]
    has_payload, kind = data.read("u1", at + 3) != _MISSING_AGAINST_REST, data.read("u1", at) & _LONG_BITSET
    short, long, cut = (has_payload & (kind == each) for each in (_SHORT_BITSET, _LONG_BITSET, 0))
    first = np.where(long, data.read("u2", at + 4), 0)
    end = first + np.where(long, data.read("u4", at + 6), _SHORT_CODES * short)
    threshold = np.where(cut, data.read("f4", at + 4), -1)
    shown = Shown(first, end, np.where(threshold % 1 == 0, threshold, -1).astype(np.int64))
    about = forest.spec.about | {BITSET_RANGES: [part.tolist() for part in shown]}
    return replace(forest, spec=msgspec.structs.replace(forest.spec, about=about))
