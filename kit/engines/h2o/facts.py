"""What a trained H2O model says of its own training, in the record's terms."""

from __future__ import annotations

import json
import math
from typing import Any

from kit.engines.h2o.jvm import REPRODUCIBLE
from kit.runs.environment import distribution
from kit.runs.record import Training

# Names that H2O makes up, and what the record holds elsewhere.
_NOT_SETTINGS = {
    "model_id",
    "training_frame",
    "validation_frame",
    "calibration_frame",
    "export_checkpoints_dir",
    "in_training_checkpoints_dir",
    "ignored_columns",
    "response_column",
    "seed",
    "auto_rebalance",  # the chunk layout shows what came of it
}
_ROLES = {"training": "train", "validation": "valid"}


def resolved(model: Any) -> dict[str, Any]:
    settings = {
        name: _plain(value) for name, value in model.actual_params.items() if name not in _NOT_SETTINGS
    }
    # Early stopping overwrites the number of trees that was asked for with the number that was built.
    settings["ntrees"] = model.params["ntrees"]["input"]
    settings["checkpoint"] = settings["checkpoint"] is not None
    return {"algorithm": model.algo} | settings


def training(model: Any) -> Training:
    asked = model.actual_params
    nodes, frames = _nodes(model), _rows(output(model)["reproducibility_information_table"][2])
    cuts = {frame["input_frame"]: json.loads(str(frame["espc"])) for frame in frames}
    layout = cuts["training_frame"]
    rows = min(asked["sample_rate_per_class"] or [asked["sample_rate"]]) < 1 or asked["balance_classes"]
    rates = ("col_sample_rate", "col_sample_rate_per_tree", "col_sample_rate_change_per_level")
    columns = any(asked.get(name, 1) < 1 for name in rates)
    if model.algo == "drf":  # -2 means all of them, and -1 a root or a third
        columns |= asked["mtries"] != -2 and asked["mtries"] < len(feature_names(model))
    otherwise_random = (
        asked["histogram_type"] in ("Random", "RoundRobin")
        or asked.get("pred_noise_bandwidth", 0) > 0
        or (asked["nfolds"] > 1 and asked["fold_assignment"] != "Modulo")
    )
    return Training(
        device="cpu",
        threads=min(int(node["nthreads"]) for node in nodes),
        seed=int(asked["seed"]),
        samples_rows=rows,
        samples_columns=columns,
        uses_seed=rows or columns or otherwise_random,
        samples_per_thread=False,
        early_stopping=asked["stopping_rounds"] > 0,
        cluster={
            "nodes": len(nodes),
            "processors": sum(int(node["num_cpus"]) for node in nodes),
            "chunks": len(layout) - 1,
            "chunk_layout": layout,
            # The label threshold and early stopping follow these chunks.
            **({"valid_layout": cuts["validation_frame"]} if asked["validation_frame"] else {}),
            "reproducible": all(REPRODUCIBLE in options for options in jvm_options(model)),
        },
    )


def jvm_options(model: Any) -> list[str]:
    """One text for each node. They may hold credentials."""
    return [node["jvm_launch_parameters"] for node in _nodes(model)]


def frame_names(model: Any) -> list[str]:
    frames = (model.actual_params[f"{role}_frame"] for role in ("training", "validation", "calibration"))
    return [_plain(frame) for frame in frames if frame]


def environment(model: Any) -> dict[str, Any]:
    import h2o

    about = {entry["name"]: entry["value"] for entry in h2o.api("GET /3/About")["entries"]}
    java = next(filter(None, (node["java_version"] for node in _nodes(model))), "")  # one node has it
    version, _, vendor = java.removeprefix("Java ").partition(" (from ")
    return {
        "java.version": version or None,
        "java.vendor": vendor.removesuffix(")") or None,
        **distribution(h2o),
        "build.version": about["Build project version"],
        "build.commit": about["Build git hash"],
    }


def history(model: Any) -> dict[str, list[float | None]]:
    """Each metric after every round; None where H2O did not score that round."""
    found: dict[str, list[float | None]] = {}
    count = rounds(model)
    for event in _rows(output(model)["scoring_history"]):
        for column, value in event.items():
            role, _, metric = column.partition("_")
            if role in _ROLES and (done := int(event["number_of_trees"])):
                found.setdefault(f"{_ROLES[role]}.{metric}", [None] * count)[done - 1] = _finite(value)
    return {name: values for name, values in found.items() if any(value is not None for value in values)}


def importances(model: Any) -> dict[str, float | None]:
    rows = _rows(output(model)["variable_importances"])
    return {row["variable"]: _finite(row["relative_importance"]) for row in rows}


def rounds(model: Any) -> int:
    return int(_rows(output(model)["model_summary"])[0]["number_of_trees"])


def column_of(model: Any, role: str) -> str | None:
    """The column of the weights, the offset or the folds."""
    return _plain(model.actual_params[f"{role}_column"])


def input_domains(model: Any) -> dict[str, list[str] | None]:
    """The levels of each column that the model was trained on, after any encoding; None for numbers."""
    return dict(zip(output(model)["names"], output(model)["domains"], strict=True))


def other_columns(model: Any) -> set[str | None]:
    return {
        model.actual_params["response_column"],
        *(column_of(model, role) for role in ("weights", "offset", "fold")),
    }


def feature_names(model: Any) -> list[str]:
    """Before any encoding, and less the constant columns, which H2O drops."""
    others = other_columns(model)
    return [name for name in output(model)["original_names"] or output(model)["names"] if name not in others]


def classes(model: Any) -> list[str] | None:
    return input_domains(model)[model.actual_params["response_column"]]


def output(model: Any) -> dict[str, Any]:
    return model._model_json["output"]


def _nodes(model: Any) -> list[dict[str, Any]]:
    return _rows(output(model)["reproducibility_information_table"][0])


def _rows(table: Any) -> list[dict[str, Any]]:
    return [dict(zip(table.col_header, row, strict=True)) for row in table.cell_values] if table else []


def _plain(value: Any) -> Any:
    """A parameter without the wrapping that H2O gives to columns and pairs."""
    if isinstance(value, dict):
        return value.get("column_name") or value.get("name")
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return sorted([pair["key"], pair["value"]] for pair in value)
    return value


def _finite(value: Any) -> float | None:
    number = math.nan if value in (None, "") else float(value)
    return number if math.isfinite(number) else None
