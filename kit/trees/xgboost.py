"""XGBoost models, as JSON or UBJSON, from release 1.3 on."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from kit.numeric import Array
from kit.trees.assemble import assemble
from kit.trees.forest import Forest
from kit.trees.parsing import MAX_FEATURES, MAX_OUTPUTS, bounded, reading, require, to_float32, unknown
from kit.trees.spec import Arithmetic, Feature, Spec
from kit.trees.xgboost_document import Booster, Learner, Levels, Model, decode
from kit.trees.xgboost_trees import read_nodes

ARITHMETIC = Arithmetic(
    inputs="float32", stored="float32", sums="float32", ties_go_left=False, intercept_first=True
)

_LINKS = {
    **dict.fromkeys(("reg:squarederror", "reg:linear", "reg:squaredlogerror"), "identity"),
    **dict.fromkeys(("reg:pseudohubererror", "reg:absoluteerror", "reg:quantileerror"), "identity"),
    **dict.fromkeys(("binary:logitraw", "rank:pairwise", "rank:ndcg", "rank:map"), "identity"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "log"),
    "binary:logistic": "logit",
    "reg:logistic": "sigmoid",
    "binary:hinge": "hinge",
    "multi:softprob": "softmax",
    "multi:softmax": "argmax",
}
_INTEGER_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), start=9))


def parse(content: bytes) -> Forest:
    with reading("XGBoost model"):
        document, model, trees = decode(content)
        learner, nodes = document.learner, read_nodes(trees)
        objective = str(learner.objective["name"])
        if objective not in _LINKS:
            raise unknown(f"the XGBoost objective {objective[:80]!r}")
        link = _LINKS[objective]
        base_score = _base_score(learner)
        outputs = np.array(model.tree_info, np.int32)
        rounds, round_count = _rounds(model, outputs, len(base_score))
        best = learner.attributes.get("best_iteration")
        require(best is None or int(best) >= 0, "best_iteration is negative")
        spec = Spec(
            engine="xgboost",
            arithmetic=ARITHMETIC,
            positional=True,
            features=_features(learner, model, nodes),
            intercept=tuple(_margin(base_score, link).tolist()),
            stored_intercept=tuple(base_score.tolist()),
            link=link,
            rounds_used=round_count if best is None else min(int(best) + 1, round_count),
            about={"version": ".".join(map(str, document.version)), "objective": objective},
        )
        weights = _weights(learner.gradient_booster, model)
        return assemble(spec, rounds=rounds, outputs=outputs, weights=weights, **nodes)


def _base_score(learner: Learner[Any]) -> Array:
    """One float32 per output."""
    stated = learner.learner_model_param
    outputs = bounded(max(int(stated.num_class), int(stated.num_target), 1), MAX_OUTPUTS, "outputs")
    values = to_float32(np.array([float(text) for text in stated.base_score.strip("[]").split(",")]))
    require(len(values) in (1, outputs), "base_score does not have a value for each output")
    return np.broadcast_to(values, outputs)


def _margin(base_score: Array, link: str) -> Array:
    """XGBoost stores its intercept on the scale of the predictions, and converts it in float32."""
    if link in ("logit", "sigmoid"):
        odds_against = 1 / np.clip(base_score, np.float32(1e-6), 1 - np.float32(1e-6)) - 1
        return 0 - np.log(odds_against, dtype=np.float64).astype(np.float32)
    if link == "log":
        return np.log(base_score, dtype=np.float64).astype(np.float32)
    return base_score


def _rounds(model: Model[Any], outputs: Array, output_count: int) -> tuple[Array, int]:
    """The round of each tree, and the number of rounds."""
    if model.iteration_indptr is not None:
        bounds = np.array(model.iteration_indptr, np.int64)
        sizes = np.diff(bounds)
        covered = bounds[0] == bounds.min() == 0 and bounds[-1] == bounds.max() == len(outputs)
        require(covered and (sizes >= 0).all(), "its rounds do not cover its trees")
        return np.repeat(np.arange(len(sizes)), sizes), len(sizes)
    if model.gbtree_model_param.num_parallel_tree is not None:
        parallel = int(model.gbtree_model_param.num_parallel_tree)
    else:
        # Until 1.5 the file does not say. With several outputs, the order of the trees shows it.
        parallel = max(int(np.argmax(outputs != 0)), 1) if len(outputs) else 1
    per_round = parallel * output_count
    require(per_round > 0 and len(outputs) % per_round == 0, "its last round is incomplete")
    return np.arange(len(outputs)) // per_round, len(outputs) // per_round


def _weights(booster: Booster[Any], model: Model[Any]) -> Array | None:
    """DART's weights, which releases keep in different places."""
    found = [weights for weights in (booster.weight_drop, model.weight_drop) if weights]
    expected = booster.name == "dart" and bool(model.tree_info)
    require(expected <= len(found) <= 1, "its DART weights are missing or given twice")
    return to_float32(np.array(found[0])) if found else None


def _features(learner: Learner[Any], model: Model[Any], nodes: dict[str, Array]) -> tuple[Feature, ...]:
    count = bounded(int(learner.learner_model_param.num_feature), MAX_FEATURES, "features")
    names, types = learner.feature_names, learner.feature_types
    recoded = (model.cats and model.cats.enc) or []
    require({len(names), len(types), len(recoded)} <= {0, count}, "its lists of features differ in length")
    levels = {index: _levels(entry) for index, entry in enumerate(recoded)}
    categorical = {index for index, kind in enumerate(types) if kind == "c"}
    categorical |= {index for index in levels if levels[index]}
    if "categorical" in nodes:
        categorical |= set(nodes["feature"][nodes["categorical"]].tolist())
    features = [Feature()] * count
    for index in range(count) if names else categorical:
        if 0 <= index < count:
            features[index] = Feature(
                names[index] if names else None, index in categorical, levels.get(index)
            )
    return tuple(features)


def _levels(entry: Levels) -> tuple[str, ...] | None:
    if entry.type is not None:
        if entry.type not in _INTEGER_TYPES:
            raise unknown(f"XGBoost's categories of type {entry.type}")
        # Unsigned integers are written as signed ones.
        values = np.array([value % 2**64 for value in entry.values], np.uint64)
        return tuple(map(str, values.astype(_INTEGER_TYPES[entry.type]).tolist())) or None
    text = bytes(value & 0xFF for value in entry.utf8_bytes or entry.values)
    bounds = entry.offsets or [0]
    require(
        bounds == sorted(bounds) and bounds[0] == 0 and bounds[-1] == len(text), "level names are damaged"
    )
    return tuple(text[start:end].decode() for start, end in pairwise(bounds)) or None
