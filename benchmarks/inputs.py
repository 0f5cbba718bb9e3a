"""The large models and runs that the benchmarks share. They are made once, under outputs/.bench."""

from __future__ import annotations

import sys
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import xgboost

import kit
from kit.runs.run import Run
from kit.runs.sources import load_data
from kit.runs.store import find_runs

ROOT = Path(__file__).parent.parent
CACHE = ROOT / "outputs" / ".bench"
ROWS = 581_012
_COVERTYPE = ROOT.parent / "shared" / "data" / "covtype_100k.csv.gz"
_SAMPLED = {"subsample": 0.5, "colsample_bytree": 0.5, "colsample_bylevel": 0.5, "min_child_weight": 0.05}

# `a` and `b` differ from the first tree on. `late` shares the first 900 rounds with `a`.
Name = Literal["a", "b", "late"]


@cache
def training_data() -> pd.DataFrame:
    return load_data(str(_COVERTYPE) if _COVERTYPE.exists() else "synthetic-covertype:100000").to_pandas()


@cache
def scored_rows() -> pd.DataFrame:
    """The training rows, repeated to the size of the whole of Covertype."""
    features = training_data().drop(columns="Cover_Type")
    return features.iloc[np.arange(ROWS) % len(features)].reset_index(drop=True)


def scored_file() -> Path:
    path = CACHE / "scored.parquet"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        scored_rows().to_parquet(path)
    return path


def model_file(name: Name, *, suffix: str = ".ubj") -> Path:
    """7,000 trees (1,000 rounds of 7 classes) with about 550,000 nodes."""
    path = CACHE / f"{name}{suffix}"
    if not path.exists():
        print(f"Training the benchmark model {name}, once...", file=sys.stderr)
        rows = xgboost.DMatrix(training_data().drop(columns="Cover_Type"), training_data().Cover_Type - 1)
        seed = ("a", "b", "late").index(name)
        params = _SAMPLED | {"objective": "multi:softprob", "num_class": 7, "seed": seed}
        start = xgboost.Booster(model_file=model_file("a"))[:900] if name == "late" else None
        booster = xgboost.train(params, rows, 100 if start else 1000, xgb_model=start)
        CACHE.mkdir(parents=True, exist_ok=True)
        for each in (".json", ".ubj"):
            booster.save_model(path.with_suffix(each))
    return path


def booster(name: Name) -> xgboost.Booster:
    return xgboost.Booster(model_file=model_file(name))


def stored_run(name: Name) -> Run:
    """That model as a run, with its predictions for 581,012 rows."""
    if not (CACHE / name).is_dir():
        print(f"Storing the benchmark run {name}, once...", file=sys.stderr)
        kit.record(booster(name), score=scored_rows(), store=CACHE, experiment=name)
    return find_runs(CACHE / name)[-1]
