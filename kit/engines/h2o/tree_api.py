"""A live model's trees through H2O's public tree API, for releases that export no MOJO."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from kit.engines.h2o import facts
from kit.errors import KitError
from kit.trees.assemble import assemble
from kit.trees.forest import Forest
from kit.trees.mojo.spec import h2o_spec
from kit.trees.spec import Spec
from kit.trees.visible import as_visible

_ZERO_TREE: dict[str, list[Any]] = {
    "left_children": [-1],
    "predictions": [0.0],
    "thresholds": [0.0],
    **{field: [None] for field in ("features", "nas", "levels")},
}
_PLAIN_ENCODINGS = ("AUTO", "Enum", "SortByResponse")


def read_forest(model: Any) -> Forest:
    if model.actual_params.get("binomial_double_trees") and len(facts.classes(model) or ()) == 2:
        raise KitError(
            "this H2O exports no MOJO, and its tree API shows only half the trees of binomial_double_trees: "
            "leave that setting out, or use h2o==3.46.0.11"
        )
    spec = _spec(model)
    labels = spec.classes if spec.classes and spec.outputs > 1 else [None]
    trees = [_tree(model, number, label) for number in range(spec.rounds_used) for label in labels]
    nodes = {field: [value for tree in trees for value in tree[field]] for field in _ZERO_TREE}

    # Each tree comes breadth first, as a Forest has it, so the children's own numbers are not needed.
    sizes = np.array([len(tree["left_children"]) for tree in trees], np.int64)
    split = np.array(nodes["left_children"]) >= 0
    left = np.where(split, 2 * np.cumsum(split) + np.repeat(np.arange(len(trees)), sizes) - 1, -1)
    positions = {feature.name: index for index, feature in enumerate(spec.features)}
    feature = np.array([positions.get(name, 0) for name in nodes["features"]], np.int32)
    threshold = np.array(nodes["thresholds"], np.float64).astype(np.float32)
    missing_left = np.array([side == "LEFT" for side in nodes["nas"]], bool)
    categorical = split & np.array([each.categorical for each in spec.features], bool)[feature]

    counts = np.zeros(len(split), np.int32)
    codes: list[int] = []
    for node in np.flatnonzero(categorical):
        sides = nodes["levels"][left[node] : left[node] + 2]
        if not np.isnan(threshold[node]) or not any(sides):  # by code, or missing values against the rest
            every = np.arange(len(spec.features[feature[node]].levels or ()))
            right = every >= threshold[node]
            sides = [every[~right].tolist(), every[right].tolist()]
        against_missing = sides[int(missing_left[node])] or []
        counts[node] = len(against_missing)
        codes += against_missing

    rounds, outputs = np.divmod(np.arange(len(trees)), spec.outputs)
    forest = assemble(
        spec,
        roots=np.cumsum(sizes) - sizes,
        rounds=rounds,
        outputs=outputs,
        left=left,
        right=left + 1,
        feature=feature,
        threshold=threshold,
        leaf=np.array(nodes["predictions"], np.float64).astype(np.float32),
        missing_left=missing_left,
        categorical=categorical,
        unseen_left=missing_left,
        category_count=counts,
        categories=np.array(codes, np.int32),
    )
    visible = as_visible(forest)
    return replace(visible, spec=msgspec.structs.replace(visible.spec, hidden=_hidden(spec)))


def _tree(model: Any, number: int, label: str | None) -> dict[str, Any]:
    import h2o
    from h2o.exceptions import H2OError

    request = {"model": model.model_id, "tree_number": number, "tree_class": label}
    try:
        tree = h2o.api("GET /3/Tree", data=request | {"plain_language_rules": "FALSE"})
    except H2OError as error:
        if label is not None and "NullPointerException" in str(error):  # a class without rows has no trees
            return _ZERO_TREE
        raise
    if len(tree["left_children"]) == 1:  # a root's value is given only in words: "Predicted value: 0.5"
        words = h2o.api("GET /3/Tree", data=request | {"plain_language_rules": "TRUE"})["tree_decision_path"]
        tree["predictions"] = [float(words.rpartition(":")[2])]
    return {field: tree[field] for field in _ZERO_TREE}


def _spec(model: Any) -> Spec:
    """From the values that the model's MOJO would hold. Those that are not shown are None."""
    asked, output, domains = model.actual_params, facts.output(model), facts.input_domains(model)
    others = facts.other_columns(model)
    columns = [name for name in domains if name not in others]
    classes = len(facts.classes(model) or [None])
    encoding = asked["categorical_encoding"]
    info = {
        "algo": model.algo,
        "n_features": len(columns),
        "n_classes": classes,
        "n_trees": facts.rounds(model),
        "n_trees_per_class": 1 if classes == 2 else classes,
        "distribution": asked["distribution"],
        "init_f": output["init_f"],
        "offset_column": facts.column_of(model, "offset"),
        "default_threshold": output["default_threshold"],
        "_genmodel_encoding": "AUTO" if encoding in _PLAIN_ENCODINGS else encoding,
        "_orig_names": output["original_names"],
        "h2o_version": facts.environment(model)["build.version"],
    }
    columns.append(asked["response_column"])
    spec = h2o_spec(info, columns, [domains[name] for name in columns])
    extras = dict(spec.extras)
    if asked["balance_classes"] and classes > 1:
        extras["balanced priors"] = None
    if asked["calibrate_model"]:
        extras["calibration"] = {
            "method": "isotonic" if "Isotonic" in asked["calibration_method"] else "platt"
        }
    return msgspec.structs.replace(spec, extras=extras)


def _hidden(spec: Spec) -> tuple[str, ...]:
    applies = {
        "where missing values go at splits that they cannot reach": True,
        "where some levels go, mostly at splits that they did not reach in training": any(
            feature.categorical for feature in spec.features
        ),
        "the class priors": "priors" in spec.extras or "balanced priors" in spec.extras,
        "the calibration's numbers": "calibration" in spec.extras,
        "how categories were encoded": "encoding" in spec.extras,
    }
    return tuple(what for what, hidden in applies.items() if hidden)
