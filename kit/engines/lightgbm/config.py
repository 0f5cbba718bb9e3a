"""The settings that a LightGBM model's text reports."""

from __future__ import annotations

import re
from typing import Any

from lightgbm.basic import _ConfigAliases

from kit.engines.boosters import typed
from kit.runs.environment import openmp_threads
from kit.runs.record import Training

# What `Training` holds, and what concerns only files, logs and the network.
_NOT_SETTINGS = {
    *("seed", "num_threads", "device_type", "verbosity", "data", "valid", "saved_feature_importance_type"),
    *("machines", "machine_list_filename", "local_listen_port", "time_out"),
}


def spellings() -> dict[str, str]:
    """Every parameter name that this LightGBM knows, with its main name. No public function lists them."""
    return {
        alias: name for name, aliases in _ConfigAliases._get_all_param_aliases().items() for alias in aliases
    }


def settings_of(model_text: str) -> dict[str, Any]:
    block = model_text.rpartition("\nparameters:\n")[2].partition("\nend of parameters")[0]
    return {name: typed(text) for name, text in re.findall(r"(?m)^\[(\w+): (.*)\]$", block)}


def resolved_of(settings: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    """Seeds that LightGBM drew from `seed` are left out, or one change would look like seven."""
    main_name = spellings()
    asked = {main_name.get(name) for name, value in params.items() if value is not None}
    drawn = {name for name in settings if name.endswith("_seed") and "seed" in asked} - asked
    return {name: settings[name] for name in sorted(settings.keys() - _NOT_SETTINGS - drawn)}


def training_of(settings: dict[str, Any], *, training_rows: int | None, early_stopping: bool) -> Training:
    shares = [settings[f"{side}bagging_fraction"] for side in ("", "pos_", "neg_")]
    rows = settings.get("data_sample_strategy") == "goss" or (
        settings["bagging_freq"] > 0 and min(shares) < 1
    )
    columns = min(settings["feature_fraction"], settings["feature_fraction_bynode"]) < 1
    other = settings["boosting"] == "dart" or settings["extra_trees"] or settings.get("use_quantized_grad")
    # Past a certain number of rows, the bins come from a random sample of them.
    samples_bins = None if training_rows is None else training_rows > settings["bin_construct_sample_cnt"]
    return Training(
        device=settings["device_type"],
        threads=settings["num_threads"] if settings["num_threads"] > 0 else openmp_threads(),
        seed=settings.get("seed"),
        samples_rows=rows,
        samples_columns=columns,
        uses_seed=bool(rows or columns or other or settings["objective"] == "rank_xendcg") or samples_bins,
        samples_per_thread=settings.get("data_sample_strategy") == "goss",
        early_stopping=early_stopping,
    )
