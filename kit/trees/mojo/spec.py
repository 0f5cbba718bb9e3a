"""The parts of an H2O GBM or DRF that belong to no tree."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from kit.errors import KitError
from kit.trees.parsing import COMPARE_PREDICTIONS, require, unknown
from kit.trees.spec import Arithmetic, Feature, Spec

ARITHMETIC = Arithmetic(
    inputs="float64", stored="float32", sums="float64", ties_go_left=False, intercept_first=False
)


class _Settings(msgspec.Struct):
    algo: str
    n_features: int
    n_classes: int
    n_trees: int
    n_trees_per_class: int
    distribution: str | None = None
    link_function: str | None = None
    init_f: float | None = None
    offset_column: str | None = None
    binomial_double_trees: bool = False
    default_threshold: float | None = None
    balance_classes: bool = False
    prior_class_distrib: list[float] | None = None
    model_class_distrib: list[float] | None = None
    calib_method: str | None = None
    calib_glm_beta: tuple[float, float] | None = None
    calib_min_x: float | None = None
    calib_max_x: float | None = None
    calib_thresholds_x: list[float] | None = None
    calib_thresholds_y: list[float] | None = None
    _genmodel_encoding: str = "AUTO"
    _orig_names: list[str] | None = None
    _orig_domain_values: list[list[str] | None] | None = None
    _orig_projection_array: list[float] | None = None
    h2o_version: str | None = None


_DECIDE_NOTHING = {
    *("mojo_version", "license", "algorithm", "endianness", "category", "uuid", "timestamp", "supervised"),
    *("n_columns", "n_domains", "escape_domain_values", "fold_column", "weights_column"),
}
_DEFAULT_LINKS = {
    **dict.fromkeys(("gaussian", "laplace", "quantile", "huber"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
    **dict.fromkeys(("bernoulli", "quasibinomial", "modified_huber"), "logit"),
}
_OTHER_ALGORITHMS = {"stackedensemble": "stacked ensemble", "xgboost": "XGBoost", "glm": "GLM"}


def check_algorithm(algo: str) -> None:
    if algo not in ("gbm", "drf"):
        name = _OTHER_ALGORITHMS.get(algo, algo[:80])
        raise KitError(f"this is an H2O {name} model, and only GBM and DRF are read; {COMPARE_PREDICTIONS}")


def h2o_spec(
    info: Mapping[str, Any], columns: Sequence[str], domains: Sequence[Sequence[str] | None]
) -> Spec:
    """A Spec from the values of a MOJO's `[info]`, under their keys there, as plain Python values.

    `columns` has the features first and the response last, and `domains` has an entry for each column.
    What a MOJO keeps in other files goes under `calib_thresholds_x`, `calib_thresholds_y`, `_orig_names` and
    `_orig_domain_values`. An unknown key is kept as if it decided predictions.
    """
    check_algorithm(str(info["algo"]))
    settings = msgspec.convert(info, _Settings, strict=False)
    require(0 <= settings.n_features < len(columns) == len(domains), "its columns do not cover its features")
    # A quasibinomial model has two classes without names.
    classes = tuple(domains[-1] or ()) if settings.n_classes > 1 else ()
    named = len(classes) == settings.n_classes or (not classes and settings.n_classes in (1, 2))
    require(named and settings.n_classes > 0, "it does not name each of its classes")
    single = settings.n_classes == 2 and not settings.binomial_double_trees
    outputs = 1 if single else settings.n_classes
    require(
        settings.n_trees_per_class == outputs and settings.n_trees >= 0, "its trees do not fit its classes"
    )
    boosted = settings.algo == "gbm"
    intercept = settings.init_f if boosted and outputs == 1 else 0.0
    if intercept is None:
        raise KeyError("init_f")
    extras = _class_rules(settings) | _calibration(settings) | _encoding(settings)
    if settings.offset_column is not None and boosted and outputs == 1:
        extras["offset"] = settings.offset_column
    strange = info.keys() - _DECIDE_NOTHING - set(_Settings.__struct_fields__)
    if strange:
        extras["unknown settings"] = {key: info[key] for key in sorted(strange)}
    about = {"version": settings.h2o_version, "algorithm": settings.algo, "objective": settings.distribution}
    return Spec(
        engine="h2o",
        arithmetic=ARITHMETIC,
        positional=False,
        features=tuple(
            Feature(name, levels is not None, None if levels is None else tuple(levels))
            for name, levels in zip(columns[: settings.n_features], domains, strict=False)
        ),
        intercept=(intercept,) * outputs,
        link=_boosted_link(settings) if boosted else "votes" if settings.n_classes > 1 else "identity",
        averaged=not boosted and outputs == 1,
        rounds_used=settings.n_trees,
        classes=classes or None,
        missing_value=float("nan"),
        extras=extras,
        about={key: value for key, value in about.items() if value is not None},
    )


def _boosted_link(settings: _Settings) -> str:
    if settings.distribution == "multinomial" and settings.n_classes > 1:
        return "softmax"
    link = settings.link_function or _DEFAULT_LINKS.get(str(settings.distribution))
    allowed = {1: ("identity", "log"), 2: ("logit",)}.get(settings.n_classes, ())
    if settings.distribution not in (*_DEFAULT_LINKS, "custom") or link is None or link not in allowed:
        raise unknown(f"H2O's distribution {settings.distribution!r} with the link {link!r}")
    return link


def _class_rules(settings: _Settings) -> dict[str, Any]:
    rules: dict[str, Any] = {}
    if settings.n_classes == 2:
        require(settings.default_threshold is not None, "it has no label threshold")
        rules["label threshold"] = settings.default_threshold
    balanced = settings.balance_classes and settings.n_classes > 1
    # Among three or more classes, the priors also settle ties.
    if balanced or settings.n_classes > 2:
        rules["priors"] = settings.prior_class_distrib
    if balanced:
        rules["balanced priors"] = settings.model_class_distrib
        lengths = {len(rules[key] or ()) for key in ("priors", "balanced priors")}
        require(lengths == {settings.n_classes}, "it does not have a prior for each class")
    return rules


def _calibration(settings: _Settings) -> dict[str, Any]:
    if settings.calib_method is None:
        return {}
    require(settings.n_classes == 2, "it is calibrated without having two classes")
    calibration: dict[str, Any] = {"method": settings.calib_method}
    if settings.calib_method == "platt":
        require(settings.calib_glm_beta, "its calibration is incomplete")
        calibration |= zip(("slope", "intercept"), settings.calib_glm_beta or (), strict=True)
    elif settings.calib_method == "isotonic":
        x, y = settings.calib_thresholds_x or [], settings.calib_thresholds_y or []
        limits = [settings.calib_min_x, settings.calib_max_x]
        require(0 < len(x) == len(y) and None not in limits, "its calibration is incomplete")
        calibration |= {"range": limits, "x": x, "y": y}
    else:
        raise unknown(f"H2O's calibration method {settings.calib_method!r}")
    return {"calibration": calibration}


def _encoding(settings: _Settings) -> dict[str, Any]:
    if settings._genmodel_encoding == "AUTO":
        return {}
    return {
        "encoding": {
            "name": settings._genmodel_encoding,
            "columns": settings._orig_names,
            "levels": settings._orig_domain_values,
            "projection": settings._orig_projection_array if settings._genmodel_encoding == "Eigen" else None,
        }
    }
