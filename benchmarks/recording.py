"""`kit.record`, beside saving a model, its predictions and a digest of its data by hand."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

import kit
from benchmarks.harness import Result, timed


def measure() -> Iterator[Result]:
    for height, width in ((1000, 10), (5000, 5000), (2_000_000, 20)):
        rows = pd.DataFrame(np.random.default_rng(0).random((height, width), np.float32)).add_prefix("x")
        model = xgboost.XGBRegressor(n_estimators=100, colsample_bytree=min(1, 50 / width))
        model.fit(rows[:5000], (rows.x0 * rows.x1)[:5000])
        with tempfile.TemporaryDirectory() as folder:
            ours = timed(partial(kit.record, model, score=rows, store=folder), repeats=3)
            theirs = timed(partial(_by_hand, model, rows, Path(folder)), repeats=3)
        yield Result(f"`kit.record` on {height:,} x {width:,} values", ours, "saving by hand", theirs, 2)


def _by_hand(model: xgboost.XGBRegressor, rows: pd.DataFrame, folder: Path) -> None:
    model.save_model(folder / "model.ubj")
    pd.DataFrame({"predict": model.predict(rows)}).to_parquet(folder / "predictions.parquet")
    digest = hashlib.sha256(pd.util.hash_pandas_object(rows, index=False).to_numpy())
    (folder / "data.sha256").write_text(digest.hexdigest())
