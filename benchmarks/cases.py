"""Pairs of trainings with one planted cause each, and decoys beside it that change nothing there."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd


@dataclass(frozen=True)
class Case:
    name: str
    cause: str | None  # None where the two are the same model
    planted: dict[str, tuple[Any, Any]]  # each key's value in A and in B
    decoys: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    common: dict[str, Any] = field(default_factory=dict)

    def sides(self, folder: Path) -> list[dict[str, Any]]:
        """The parameters of A and of B, for the files that `write_inputs` has put in the folder."""
        sides = []
        for index in range(2):
            varied = {key: values[index] for key, values in (self.planted | self.decoys).items()}
            asked = _BASE | {"experiment": self.name} | self.common | varied
            files = {key: str(folder / asked[key]) for key in ("data", "score", "notebook") if key in asked}
            sides.append({key: value for key, value in (asked | files).items() if value is not None})
        return sides


_FEATURES = [
    "Aspect",
    "Slope",
    "Horizontal_Distance_To_Hydrology",
    "Vertical_Distance_To_Hydrology",
    "Horizontal_Distance_To_Roadways",
    "Horizontal_Distance_To_Fire_Points",
]
_BASE = {"engine": "xgboost", "data": "rows.csv", "score": "test.csv", "target": "Elevation"}
_BASE |= {"task": "regression", "features": _FEATURES, "rounds": 12, "seed": 1, "threads": 1}

_THREADS = {"threads": (1, 2)}
_SEED = {"seed": (1, 2)}
_COLUMNS = {"features": (_FEATURES, _FEATURES[::-1])}
_SHUFFLED = {"data": ("rows.csv", "shuffled.csv")}
_MOVED = {"data": ("rows.csv", "copy.csv")}
_AGREEING = {"packages": ("xgboost-cpu==3.0.5", "xgboost-cpu==3.2.0")}
_OLDEST = {"packages": ("xgboost-cpu==2.1.4", "xgboost-cpu==3.2.0")}
_BREAKING = {"packages": ("xgboost-cpu==3.2.0", "xgboost-cpu==3.3.0")}
_IDLE = {"params.max_cat_threshold": (64, 32), "params.eval_metric": ("rmse", "mae")}
# Deep trees meet ties between features, and the column order breaks those.
_SHALLOW = {"params.max_depth": 3}
_ROWS, _COLS = {"params.subsample": 0.5}, {"params.colsample_bytree": 0.5}
_LIGHTGBM, _H2O = {"engine": "lightgbm"}, {"engine": "h2o"}
_OWN = {"notebook": "own.ipynb"}

CASES = [
    Case("shuffled", "row-order", _SHUFFLED, _THREADS | _SEED | _IDLE),
    Case("shuffled-sampled", "row-order", _SHUFFLED, _AGREEING | _THREADS, _ROWS),
    Case("bins-releases", "parameters", {"params.max_bin": (128, 256)}, _OLDEST | _SHUFFLED),
    Case("shuffled-split", "row-order", _SHUFFLED, _THREADS, {"valid": 0.25}),
    Case("columns", "column-order", _COLUMNS, _THREADS | _IDLE, _COLS),
    Case("columns-lightgbm", "column-order", _COLUMNS, _THREADS, _LIGHTGBM | _COLS),
    Case("seed-rows", "seed", _SEED, _COLUMNS | _THREADS | _MOVED, _ROWS | _SHALLOW),
    Case("seed-columns", "seed", _SEED, _AGREEING | _IDLE, _COLS),
    Case("seed-lightgbm", "seed", _SEED, _THREADS, _LIGHTGBM | _ROWS | {"params.bagging_freq": 1}),
    Case("seed-h2o", "seed", _SEED, _THREADS, _H2O | {"params.sample_rate": 0.5}),
    Case("exact", "parameters", {"params.tree_method": ("exact", "hist")}, _SEED | _THREADS),
    Case("nbins", "parameters", {"params.nbins": (20, 64)}, _SEED | _THREADS, _H2O | {"params.max_depth": 8}),
    Case("eta", "parameters", {"params.eta": (0.3, 0.1)}, _COLUMNS | {"params.lambda": (None, 1)}, _SHALLOW),
    Case("depth", "parameters", {"params.max_depth": (4, 5)}, _SEED | _AGREEING),
    Case("lambda", "parameters", {"params.lambda": (1, 20)}, _THREADS | _IDLE),
    Case("rounds", "parameters", {"rounds": (12, 15)}, _THREADS | _SEED),
    Case("leaf-size", "parameters", {"params.min_data_in_leaf": (20, 400)}, _THREADS | _SEED, _LIGHTGBM),
    Case("release", "version", _BREAKING, _THREADS | _SEED | _IDLE | {"params.max_leaves": (0, 500)}),
    Case("release-columns", "version", _BREAKING, _COLUMNS, _SHALLOW),
    Case(
        "goss",
        "threads",
        _THREADS,
        {"params.max_cat_threshold": (32, 16)},
        _LIGHTGBM | {"params.data_sample_strategy": "goss", "rounds": 20},
    ),
    Case("one-target", "data", {"data": ("rows.csv", "one-target.csv")}, _THREADS | _SEED),
    Case("rounded", "data", {"data": ("rows.csv", "rounded.csv")}, _COLUMNS | _IDLE, _SHALLOW),
    Case(
        "patience",
        "early-stopping",
        {"early_stopping": (1, 10)},
        _THREADS | _SEED,
        {"valid": 0.25, "rounds": 200, "params.eta": 0.9},
    ),
    Case("partitions", "cluster", {"partitions": (2, 6)}, _SEED | _IDLE, {"workers": 2}),
    Case("chunks", "cluster", {"chunk_size": (200_000, 9000)}, _SEED, _H2O | {"data": "thirds.csv"}),
    Case("sparse", "scoring", {"params.form": ("dense", "sparse")}, _THREADS, _OWN),
    Case("noisy", "nondeterministic", {}, {}, _OWN | {"params.noise": 1e-4}),
    Case("same-xgboost", None, {}, _THREADS | _SEED | _MOVED | {"params.max_depth": (None, 6)}),
    Case("same-h2o", None, {}, {}, _H2O | {"target": "Cover_Type", "task": "classification", "threads": 2}),
]  # fmt: skip

_OWN_NOTEBOOK = """
import numpy as np, pandas as pd, scipy.sparse, xgboost, kit

frame = pd.read_csv(data)
x, y = frame[features].to_numpy(float), frame[target].to_numpy(float)

def squared_error(predicted, rows):
    noise = np.random.default_rng().normal(1, params.get("noise", 0), len(y))
    return (predicted - y) * noise, np.ones(len(y))

settings = {"nthread": threads, "base_score": 3000, "seed": 1}
model = xgboost.train(settings, xgboost.DMatrix(x, y), rounds, obj=squared_error)
kit.record(model, score=scipy.sparse.csr_matrix(x) if params.get("form") == "sparse" else x, train=(x, y))
"""


def write_inputs(covertype: pd.DataFrame, folder: Path) -> None:
    table = covertype[["Elevation", *_FEATURES, "Cover_Type"]]
    rows = table[:20_000]
    files = {
        "rows": rows,
        "copy": rows,
        "test": table[-1000:],
        "shuffled": rows.sample(frac=1, random_state=0),
        "one-target": rows.assign(Elevation=rows.Elevation + (rows.index == 777) * 50),
        "thirds": rows.assign(Elevation=rows.Elevation / 3),  # whole numbers sum alike in any order
        "rounded": rows.assign(
            Horizontal_Distance_To_Roadways=rows.Horizontal_Distance_To_Roadways.round(-1)
        ),
    }
    for name, frame in files.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    declared = "data = features = target = threads = rounds = None\nparams = {}"
    cells = [
        nbformat.v4.new_code_cell(declared, metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(_OWN_NOTEBOOK),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / "own.ipynb")
