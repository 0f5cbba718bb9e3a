"""LightGBM's text model files."""

from __future__ import annotations

import json
import re
from typing import Any

import msgspec
import numpy as np

from kit.numeric import Array
from kit.trees.assemble import assemble
from kit.trees.forest import Forest
from kit.trees.lightgbm.nodes import read_nodes
from kit.trees.parsing import MAX_OUTPUTS, bounded, reading, require, unknown
from kit.trees.spec import Arithmetic, Feature, Spec

ARITHMETIC = Arithmetic(
    inputs="float64", stored="float64", sums="float64", ties_go_left=True, intercept_first=True
)

_HEADER = {
    *("version", "num_class", "num_tree_per_iteration", "label_index", "max_feature_idx", "objective"),
    *("average_output", "feature_names", "feature_infos", "monotone_constraints", "tree_sizes"),
}
_REGRESSIONS = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
_LINKS = {
    **dict.fromkeys((*_REGRESSIONS, "lambdarank", "rank_xendcg", "custom"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
    **dict.fromkeys(("cross_entropy", "xentropy"), "sigmoid"),
    **dict.fromkeys(("cross_entropy_lambda", "xentlambda"), "softplus"),
    "binary": "logit",
    "multiclass": "softmax",
    "multiclassova": "one-vs-rest",
}


def parse(content: bytes) -> Forest:
    with reading("LightGBM model"):
        if b"\r" in content:
            content = content.replace(b"\r\n", b"\n")
        body, end, footer = content.partition(b"\nend of trees\n")
        if not end:  # early v2 files do not mark the end
            body, end, footer = content.partition(b"\nfeature importances:")
        require(end, "its trees have no end")
        top, *blocks = body.split(b"\nTree=")
        header = _header(top.decode())
        require(
            len(blocks) == len(header.get("tree_sizes", "").split()) or "tree_sizes" not in header,
            "trees are missing",
        )
        outputs = bounded(int(header["num_tree_per_iteration"]), MAX_OUTPUTS, "outputs")
        whole = outputs == int(header["num_class"]) > 0 and len(blocks) % outputs == 0
        require(whole, "its trees do not fit its classes")
        nodes, notes = read_nodes(blocks), _complete(footer.decode())
        link, extras = _link(header.get("objective", "custom"), outputs)
        features, unplaced = _features(header, notes, nodes)
        spec = Spec(
            engine="lightgbm",
            arithmetic=ARITHMETIC,
            positional=True,
            features=features,
            intercept=(0.0,) * outputs,
            link=link,
            averaged="average_output" in header,
            rounds_used=len(blocks) // outputs,
            missing_value=float("nan"),
            extras=extras | ({"pandas categories": unplaced} if unplaced else {}),
            about={
                "format": header["version"],
                "objective": header.get("objective", "custom").partition(" ")[0],
                "importances": _importances(notes),
            },
        )
        rounds, output = np.divmod(np.arange(len(blocks)), outputs)
        return assemble(spec, rounds=rounds, outputs=output, **nodes)


def _header(text: str) -> dict[str, str]:
    kind, *lines = filter(None, text.split("\n"))
    header = {key: value for key, _, value in (line.partition("=") for line in lines)}
    require(kind == "tree" and len(header) == len(lines), "its header is malformed")
    if header["version"] not in ("v2", "v3", "v4"):
        raise unknown(f"LightGBM's format {header['version'][:80]!r}")
    if strange := header.keys() - _HEADER:
        raise unknown(f"the LightGBM field {min(strange)[:80]!r}")
    return header


def _complete(footer: str) -> str:
    """The names of the levels come last, so a file that stops early may have lost them."""
    last = footer.rstrip().rpartition("\n")[2]
    ends_well = last == "end of parameters" or last.startswith("pandas_categorical:")
    never_had_parameters = "\nparameters:" not in footer and re.fullmatch(
        r".*=\d+|feature.importances:", last
    )
    require(ends_well or never_had_parameters, "it stops before its last section ends")
    return footer


def _link(objective: str, outputs: int) -> tuple[str, dict[str, Any]]:
    name, *words = objective.split()
    options = {key: value for key, _, value in (word.partition(":") for word in words)}
    link, extras = _LINKS.get(name), {}
    if name in _REGRESSIONS and options.pop("sqrt", None) is not None:
        link = "sqrt"
    if link in ("logit", "one-vs-rest"):
        extras["sigmoid slope"] = float(options.pop("sigmoid"))
    classes = int(options.pop("num_class")) if link in ("softmax", "one-vs-rest") else 1
    if link is None or options:
        raise unknown(f"the LightGBM objective {objective[:80]!r}")
    require(classes == outputs or name == "custom", "its objective does not fit its classes")
    return link, extras


def _features(
    header: dict[str, str], footer: str, nodes: dict[str, Array]
) -> tuple[tuple[Feature, ...], list[list[str]]]:
    """The features, and the lists of level names if the file does not show which features they belong to."""
    names, ranges = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    require(len(names) == len(ranges) == int(header["max_feature_idx"]) + 1, "features are missing")
    codes = {index: text.split(":") for index, text in enumerate(ranges) if text != "none" and text[0] != "["}
    # A feature that was of no use in training has no range, and only the parameters say what it was.
    declared = re.search(r"^\[categorical_feature: ([\d,]+)\]$", footer, re.MULTILINE)
    unused = {
        index
        for index in map(int, declared[1].split(",") if declared else ())
        if ranges[index : index + 1] == ["none"]
    }
    categorical = sorted({*codes, *unused, *nodes["feature"][nodes["categorical"]].tolist()})
    lists = _pandas_categories(footer)
    levels = dict(zip(categorical, map(tuple, lists), strict=False))
    placed = len(lists) == len(categorical) and all(
        int(code) < len(levels[index]) for index in codes for code in codes[index]
    )
    by_category = set(categorical)
    features = tuple(
        Feature(
            None if name == f"Column_{index}" else name,
            index in by_category,
            levels.get(index) if placed else None,
        )
        for index, name in enumerate(names)
    )
    return features, [] if placed else lists


def _pandas_categories(footer: str) -> list[list[str]]:
    _, found, text = footer.rpartition("\npandas_categorical:")
    lists = msgspec.convert(json.loads(text), list[list[str | int | float | bool]] | None) if found else None
    return [[str(level) for level in levels] for levels in lists or ()]


def _importances(footer: str) -> dict[str, float]:
    listed = re.findall(r"^(\S+)=(\d+)$", footer.partition("\nparameters:")[0], re.MULTILINE)
    return {name: float(value) for name, value in listed}
