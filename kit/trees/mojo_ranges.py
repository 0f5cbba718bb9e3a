"""Which codes each bitset of a MOJO covers. That decides no prediction, only what the tree API shows."""

from __future__ import annotations

import io
import zipfile
from dataclasses import replace

import msgspec
import numpy as np

from kit.trees.forest import Forest
from kit.trees.mojo_trees import _LONG_BITSET, _MISSING_AGAINST_REST, _SHORT_BITSET, ZERO_TREE, _Bytes, _walk
from kit.trees.visible import BITSET_RANGES

_SHORT_CODES = 32


def with_bitset_ranges(forest: Forest, content: bytes) -> Forest:
    """`content` is the MOJO, straight from H2O, that the forest was read from."""
    if all(len(feature.levels or ()) <= _SHORT_CODES for feature in forest.spec.features):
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
    kind = np.where(data.read("u1", at + 3) == _MISSING_AGAINST_REST, 0, data.read("u1", at) & _LONG_BITSET)
    first = np.where(kind == _LONG_BITSET, data.read("u2", at + 4), 0)
    size = np.where(kind == _LONG_BITSET, data.read("u4", at + 6), _SHORT_CODES * (kind == _SHORT_BITSET))
    about = forest.spec.about | {BITSET_RANGES: [first.tolist(), (first + size).tolist()]}
    return replace(forest, spec=msgspec.structs.replace(forest.spec, about=about))
