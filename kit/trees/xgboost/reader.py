"""XGBoost models, as JSON or UBJSON, from release 1.3 on."""

from __future__ import annotations

import json
import math
from typing import Any

import msgspec
import numpy as np

from kit.numeric import Array
from kit.trees.assemble import assemble
from kit.trees.forest import Forest
from kit.trees.parsing import MAX_OUTPUTS, bounded, reading, require, to_float32
from kit.trees.spec import Arithmetic, Spec
from kit.trees.xgboost.document import Booster, Learner, Model, decode
from kit.trees.xgboost.features import read_features
from kit.trees.xgboost.links import intercept, link_of
from kit.trees.xgboost.nodes import read_nodes

ARITHMETIC = Arithmetic(
    inputs="float32", stored="float32", sums="float32", ties_go_left=False, intercept_first=True
)


def parse(content: bytes) -> Forest:
    with reading("XGBoost model"):
        document, model, trees = decode(content)
        learner, nodes = document.learner, read_nodes(trees)
        objective, base_score = str(learner.objective["name"]), _base_score(learner)
        link = link_of(objective, len(base_score), document.version)
        features, garbled = read_features(document, model, nodes)
        wrapper = msgspec.convert(json.loads(learner.attributes.get("scikit_learn", "{}")), _Wrapper)
        require(model.tree_info is not None or len(base_score) == 1, "it lacks 'tree_info'")
        outputs = np.array([0] * trees.count if model.tree_info is None else model.tree_info, np.int32)
        require(len(outputs) == trees.count, "trees are missing")
        best = int(learner.attributes["best_iteration"]) if "best_iteration" in learner.attributes else None
        require(best is None or best >= 0, "best_iteration is negative")
        if model.iteration_indptr is None:
            sizes = _equal_rounds(len(outputs), len(base_score) * _parallel(learner, model, wrapper, outputs))
        else:
            sizes = _listed_rounds(len(outputs), model.iteration_indptr)
        spec = Spec(
            engine="xgboost",
            arithmetic=ARITHMETIC,
            positional=True,
            features=features,
            intercept=tuple(intercept(base_score, link).tolist()),
            stored_intercept=tuple(base_score.tolist()),
            link=link,
            rounds_used=len(sizes) if best is None else min(best + 1, len(sizes)),
            classes=_classes(wrapper, len(base_score)),
            missing_value=None if wrapper.missing is None or math.isnan(wrapper.missing) else wrapper.missing,
            extras={"garbled levels": garbled} if garbled else {},
            about={"version": ".".join(map(str, document.version)), "objective": objective},
        )
        rounds, weights = np.repeat(np.arange(len(sizes)), sizes), _weights(learner.gradient_booster, model)
        return assemble(spec, rounds=rounds, outputs=outputs, weights=weights, **nodes)


class _Wrapper(msgspec.Struct):
    """What the scikit-learn wrapper kept in the file until 1.7, and restored on loading."""

    classes_: list[str | int | float | bool] | None = None
    missing: float | None = None
    num_parallel_tree: int | None = None


def _classes(wrapper: _Wrapper, outputs: int) -> tuple[str, ...] | None:
    labels = wrapper.classes_ or []
    if labels == list(range(len(labels))):
        return None
    require(len(labels) == max(outputs, 2), "it does not name each of its classes")
    return tuple(map(str, labels))


def _base_score(learner: Learner[Any]) -> Array:
    """One float32 per output."""
    stated = learner.learner_model_param
    outputs = bounded(max(int(stated.num_class), int(stated.num_target), 1), MAX_OUTPUTS, "outputs")
    values = to_float32(np.array([float(text) for text in stated.base_score.strip("[]").split(",")]))
    require(len(values) in (1, outputs), "base_score does not have a value for each output")
    return np.broadcast_to(values, outputs)


def _listed_rounds(trees: int, bounds: list[int]) -> Array:
    """The number of trees in each round."""
    require(bounds == sorted(bounds) and (bounds[0], bounds[-1]) == (0, trees), "its rounds do not add up")
    return np.diff(bounds)


def _equal_rounds(trees: int, per_round: int) -> Array:
    require(per_round > 0 and trees % per_round == 0, "its last round is incomplete")
    return np.full(trees // per_round, per_round, np.int64)


def _parallel(learner: Learner[Any], model: Model[Any], wrapper: _Wrapper, outputs: Array) -> int:
    """Trees per output and round. Until 1.5 the file shows that only indirectly, if at all."""
    if model.gbtree_model_param.num_parallel_tree is not None:
        return int(model.gbtree_model_param.num_parallel_tree)
    if outputs.any():
        return int(np.argmax(outputs != 0))
    if {"best_ntree_limit", "best_iteration"} <= learner.attributes.keys():
        return int(learner.attributes["best_ntree_limit"]) // (int(learner.attributes["best_iteration"]) + 1)
    return wrapper.num_parallel_tree or 1


def _weights(booster: Booster[Any], model: Model[Any]) -> Array | None:
    """DART's weights, which releases keep in different places."""
    found = [weights for weights in (booster.weight_drop, model.weight_drop) if weights]
    expected = booster.name == "dart" and bool(model.tree_info)
    require(expected <= len(found) <= 1, "its DART weights are missing or given twice")
    return to_float32(np.array(found[0])) if found else None
