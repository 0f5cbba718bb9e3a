"""What a booster and the library say of themselves."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import xgboost
from packaging.version import Version

from kit.engines.boosters import typed
from kit.runs.environment import distribution, openmp_threads, visible_cores
from kit.runs.record import Training

ALIASES = {"learning_rate": "eta", "reg_alpha": "alpha", "reg_lambda": "lambda", "min_split_loss": "gamma"}

# Results, state, and second spellings of a setting. The updater follows from tree_method and the device.
_NOT_SETTINGS = {
    "name",
    "num_trees",
    "num_feature",
    "base_score",
    "updater_seq",
    "specified_updater",
    *ALIASES,
}


# The releases that, by their notes, changed the sketch, the random streams and the estimated intercept.
_REWORKED_IN = {
    "bins": ["3.3"],
    "rows": ["3.3"],
    "candidates": ["2.1.0", "2.1.3", "3.3"],
    "start": ["3.1", "3.2"],
}
_FIRST_UNREAD_RELEASE = "3.5"


def config_of(booster: xgboost.Booster) -> dict[str, Any]:
    return json.loads(booster.save_config())["learner"]


def device_of(booster: xgboost.Booster) -> str:
    return config_of(booster)["generic_param"]["device"].partition(":")[0]


def names_in(config: dict[str, Any]) -> list[str]:
    return [name for name, _ in _leaves(config)]


def is_from_scratch(config: dict[str, Any]) -> bool:
    """From 3.5, a booster that was not given its intercept shows that it never read a file."""
    return config["learner_train_param"].get("base_score") == "[]"


def looks_loaded(config: dict[str, Any], model_file: bytes) -> bool:
    """Whether a booster shows signs of having read a file. Settings and `eval` can hide them all."""
    asked = config["learner_train_param"]
    # From 3.5, loading gives the fitted intercept as if it had been asked for.
    if "base_score" in asked and asked["boost_from_average"] == "1":
        return True
    if not config["metrics"] and asked["disable_default_eval_metric"] == "0":  # training picks a metric
        return True
    reloaded = config_of(xgboost.Booster(model_file=bytearray(model_file)))
    return _learning_settings(config) == _learning_settings(reloaded)


def _learning_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Those that nobody sets just to score or evaluate a model, as they do the threads, device and metric."""
    settings = resolved_of(config) | {"seed": config["generic_param"]["seed"]}
    return {name: value for name, value in settings.items() if "eval_metric" not in name}


def resolved_of(config: dict[str, Any]) -> dict[str, Any]:
    settings = dict(_leaves({key: config[key] for key in config.keys() - {"generic_param", "metrics"}}))
    resolved = {name: _short(text) for name, text in settings.items() if name not in _NOT_SETTINGS}
    if not settings.get("specified_updater"):
        resolved.pop("updater", None)
    if resolved.get("tree_method") == "auto":
        resolved["tree_method"] = "hist"
    if config["learner_model_param"]["boost_from_average"] == "0":
        resolved["base_score"] = _short(config["learner_model_param"]["base_score"].strip("[]"))
    resolved["seed_per_iteration"] = typed(config["generic_param"]["seed_per_iteration"])
    resolved["eval_metric"] = ",".join(metric["name"] for metric in config["metrics"])
    return dict(sorted(resolved.items()))


def training_of(booster: xgboost.Booster, resolved: dict[str, Any]) -> Training:
    general = config_of(booster)["generic_param"]
    rows = resolved.get("subsample", 1) < 1
    columns = any(value < 1 for name, value in resolved.items() if name.startswith("colsample_"))
    drops = bool(resolved.get("rate_drop") or resolved.get("one_drop"))
    other = resolved.get("multi_projection_ratio", 1) < 1 or resolved["objective"].startswith("rank:")
    return Training(
        device=device_of(booster),
        threads=_threads(int(general["nthread"])),
        seed=int(general["seed"]),
        samples_rows=rows,
        samples_columns=columns,
        uses_seed=rows or columns or drops or other,
        early_stopping=booster.attr("best_iteration") is not None,
        revisions=_revisions(),
    )


def _revisions() -> dict[str, str]:
    release = Version(Version(xgboost.__version__).base_version)
    if release >= Version(_FIRST_UNREAD_RELEASE):
        return {}
    return {
        mechanism: next((each for each in reversed(releases) if Version(each) <= release), "earlier")
        for mechanism, releases in _REWORKED_IN.items()
    }


def build() -> dict[str, Any]:
    """How the imported library was compiled."""
    facts = {
        key: ".".join(map(str, value)) if isinstance(value, list) else value
        for key, value in xgboost.build_info().items()
    }
    compilers = [
        f"{name.lower()} {facts[key]}" for name in ("CLANG", "GCC") if (key := f"{name}_VERSION") in facts
    ]
    return distribution(xgboost) | {
        "build.compiler": compilers[0] if compilers else None,
        "build.cuda": facts.get("CUDA_VERSION") if facts.get("USE_CUDA") else "none",
        "build.nccl": facts.get("NCCL_VERSION") if facts.get("USE_NCCL") else "none",
        "build.openmp": facts.get("USE_OPENMP"),
        "build.debug": facts.get("DEBUG"),
    }


def _threads(asked: int) -> int | None:
    # XGBoost never takes more threads than it sees processors, or than OpenMP offers.
    limits = [limit for limit in (asked, visible_cores(), openmp_threads()) if limit and limit > 0]
    return min(limits, default=None)


def _leaves(node: Any) -> Iterator[tuple[str, Any]]:
    for key, value in node.items():
        if isinstance(value, dict | list):
            for child in value if isinstance(value, list) else [value]:
                yield from _leaves(child)
        else:
            yield key, value


def _short(text: str) -> Any:
    """0.3 for the 0.300000012 that a float32 prints."""
    value = typed(text)
    return float(str(np.float32(value))) if isinstance(value, float) and abs(value) < 1e38 else value
