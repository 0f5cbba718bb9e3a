"""Inputs of other shapes than Covertype's, through each interface."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost

import kit
from benchmarks.harness import REPROKIT, Result, timed, timed_process
from benchmarks.inputs import training_data
from kit.execute.experiment import run_cells
from kit.execute.matrix import expand
from kit.execute.packaged import packaged

_BY_HAND = """
import sys, pandas, xgboost
rows = pandas.read_parquet(sys.argv[3])
a, b = (xgboost.Booster(model_file=file) for file in sys.argv[1:3])
print((a.inplace_predict(rows) != b.inplace_predict(rows)).sum())
frame_a, frame_b = (model.trees_to_dataframe().set_index("ID").astype(str) for model in (a, b))
print(len(pandas.DataFrame.compare(*frame_a.align(frame_b))))
"""


def measure() -> Iterator[Result]:
    for name, (rows, target, params, rounds) in _shapes():
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, file) for file in ("a.ubj", "b.ubj", "rows.parquet")]
            sample = xgboost.DMatrix(rows[:5000], target[:5000], enable_categorical=True)
            for seed in range(2):
                xgboost.train(params | {"subsample": 0.5, "seed": seed}, sample, rounds).save_model(
                    files[seed]
                )
            rows.to_parquet(files[2])
            by_hand = timed_process(sys.executable, "-c", _BY_HAND, *files, repeats=2, statuses=(0,))
            for interface, seconds in _through_interfaces(*files, folder=folder):
                yield Result(
                    f"{name}: {interface}", seconds, "a script: predict, dump and compare", by_hand, 2
                )
    yield from _deep_forests()


def _shapes() -> Iterator[tuple[str, tuple[pd.DataFrame, Any, dict[str, Any], int]]]:
    rng = np.random.default_rng(0)

    def numbers(rows: int, columns: int) -> pd.DataFrame:
        return pd.DataFrame(rng.random((rows, columns), np.float32)).add_prefix("x")

    wide = numbers(5000, 5000)
    yield "5,000 features", (wide, wide.iloc[:, :50].sum(axis=1), {"colsample_bytree": 0.05}, 200)
    narrow = numbers(20_000, 10)
    yield "200 classes", (narrow, narrow.x0 * 200 // 1, {"objective": "multi:softprob", "num_class": 200}, 20)
    levels = pd.DataFrame(rng.integers(3000, size=(100_000, 4))).add_prefix("c")
    named = levels.map("level {}".format).astype("category")
    yield "3,000 categories", (named, levels.sum(axis=1) % 7, {"max_cat_threshold": 1000}, 100)
    tall = numbers(10_000_000, 8)
    yield "10 million rows", (tall, tall.x0 * tall.x1, {}, 100)


def _through_interfaces(a: Path, b: Path, rows: Path, *, folder: str) -> Iterator[tuple[str, float]]:
    command = [REPROKIT, "compare", a, b, "--data", rows]
    yield "`compare --data`", timed_process(*command, repeats=2)
    yield "with `--html`", timed_process(*command, "--html", f"{folder}/report.html", repeats=2)


def _deep_forests() -> Iterator[Result]:
    """A script would need a JVM even to open these, so they are set beside the time that H2O trains in."""
    with tempfile.TemporaryDirectory() as folder:
        training_data().iloc[:, :12].to_parquet(data := f"{folder}/rows.parquet")
        asked = {"experiment": "deep", "engine": "h2o", "data": data, "target": "Elevation", "rounds": 20}
        a, b = run_cells(expand(asked | {"params.algorithm": "drf"}, {"seed": [1, 2]}, {}), store=folder)
        command = [REPROKIT, "compare", a.path, b.path]
        notebook = [
            sys.executable,
            "-m",
            "papermill",
            packaged("notebooks") / "compare.ipynb",
            f"{folder}/out.ipynb",
        ]
        notebook += ["-p", "a", a.path, "-p", "b", b.path, "-p", "html", f"{folder}/report.html"]
        times = {
            "`kit.compare`": timed(lambda: kit.compare(a, b).to_dict()),
            "`compare`": timed_process(*command),
            "with `--html`": timed_process(*command, "--html", f"{folder}/report.html", repeats=2),
            "opening the explorer": timed(lambda: kit.compare(a, b).explore(), repeats=2),
            "the notebook, under papermill": timed_process(*notebook, repeats=1, statuses=(0,)),
        }
        for interface, seconds in times.items():
            yield Result(
                f"DRF of depth 20: {interface}", seconds, "training one of them", a.record.seconds or 0, 1
            )
