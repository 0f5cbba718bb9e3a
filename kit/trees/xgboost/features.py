"""The features of an XGBoost model, with the names of their levels from release 3.1 on."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from kit.numeric import Array
from kit.trees.parsing import MAX_FEATURES, bounded, require, unknown
from kit.trees.spec import Feature
from kit.trees.xgboost.document import Document, Levels, Model

_INTEGER_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), start=9))
_NO_LEVELS = Levels()


def read_features(
    document: Document[Any], model: Model[Any], nodes: dict[str, Array]
) -> tuple[tuple[Feature, ...], dict[str, list[str]]]:
    """The features, and what is left of the level names that XGBoost garbled, by feature number."""
    stated = document.learner.learner_model_param.num_feature
    used = int(nodes["feature"][nodes["left"] >= 0].max(initial=-1)) + 1 if stated is None else int(stated)
    count = bounded(used, MAX_FEATURES, "features")
    names, types = document.learner.feature_names, document.learner.feature_types
    recoded = (model.cats and model.cats.enc) or []
    require({len(names), len(types), len(recoded)} <= {0, count}, "its lists of features differ in length")
    levels, garbled = {}, {}
    for index, entry in enumerate(recoded):
        pieces = _level_names(entry) if entry != _NO_LEVELS else []
        if _intact(pieces, document.version):
            levels[index] = tuple(piece.decode() for piece in pieces) or None
        else:
            garbled[str(index)] = [repr(piece)[2:-1] for piece in pieces]
    categorical = {index for index, kind in enumerate(types) if kind == "c"}
    categorical |= {index for index, entry in enumerate(recoded) if entry.values or entry.utf8_bytes}
    if "categorical" in nodes:
        categorical |= set(nodes["feature"][nodes["categorical"]].tolist())
    require(all(0 <= index < count for index in categorical), "a split uses a feature that it does not have")
    features = [Feature()] * count
    for index in range(count) if names else categorical:
        features[index] = Feature(names[index] if names else None, index in categorical, levels.get(index))
    return tuple(features), garbled


def _level_names(entry: Levels) -> list[bytes]:
    if entry.type is not None:
        if entry.type not in _INTEGER_TYPES:
            raise unknown(f"XGBoost's categories of type {entry.type}")
        # Unsigned integers can be written as signed ones.
        values = np.array([value % 2**64 for value in entry.values], np.uint64)
        return [b"%d" % value for value in values.astype(_INTEGER_TYPES[entry.type]).tolist()]
    text = np.array(entry.utf8_bytes or entry.values, np.int64).astype(np.uint8).tobytes()  # some are signed
    bounds = entry.offsets or [0]
    require(bounds == sorted(bounds) and (bounds[0], bounds[-1]) == (0, len(text)), "level names are damaged")
    return [text[start:end] for start, end in pairwise(bounds)]


def _intact(names: list[bytes], version: tuple[int, ...]) -> bool:
    """Until 3.3, XGBoost measured names in characters and cut them in bytes. Saving again keeps that."""
    text = b"\n".join(names)
    return text.isascii() or (version >= (3, 4) and text.decode(errors="ignore").encode() == text)
