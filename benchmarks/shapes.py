"""Inputs of other shapes than Covertype's, through each interface, beside what a user would write by hand."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
import pandas as pd
import xgboost

import kit
from benchmarks.harness import REPROKIT, Result, timed, timed_process
from benchmarks.inputs import scored_rows, training_data
from kit.execute.experiment import run_cells
from kit.execute.matrix import expand
from kit.execute.packaged import packaged

EXPLORER_LIMIT = 2

_FOR_MODEL_FILES = """
import pandas, xgboost
rows = pandas.read_parquet(data)
a, b = (xgboost.Booster(model_file=file) for file in things)
rows_differing = (a.inplace_predict(rows) != b.inplace_predict(rows)).sum()
frame_a, frame_b = (model.trees_to_dataframe().set_index("ID").astype(str) for model in (a, b))
nodes_differing = len(pandas.DataFrame.compare(*frame_a.align(frame_b)))
"""
_FOR_H2O_RUNS = """
import h2o, pandas
from h2o.tree import H2OTree
from kit.engines.h2o.cluster import own_cluster, quietly
a, b = (pandas.read_parquet(f"{run}/predictions.parquet") for run in things)
rows_differing = (a != b).any(axis=1).sum()
with own_cluster(), quietly():
    models = [h2o.load_model(f"{run}/model.bin") for run in things]
    trees = [[H2OTree(model, n, plain_language_rules="FALSE") for model in models] for n in range(20)]
trees_differing = sum((a.features, a.predictions) != (b.features, b.predictions) for a, b in trees)
"""
_FOR_MANY_RUNS = """
import pandas, xgboost
groups = {}
for run in things:
    trees = xgboost.Booster(model_file=f"{run}/model.ubj").get_dump()
    predictions = pandas.read_parquet(f"{run}/predictions.parquet").to_numpy().tobytes()
    groups.setdefault((*trees, predictions), []).append(run)
"""


@dataclass(frozen=True)
class Shape:
    things: list[str]
    data: str | None
    by_hand: str  # Python, given `things` and `data`

    @property
    def script(self) -> str:
        return f"things, data = {self.things!r}, {self.data!r}{self.by_hand}"


def measure() -> Iterator[Result]:
    for name, make in _SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            for interface, *figures in _through_interfaces(make(Path(folder)), Path(folder)):
                yield Result(f"{name}: {interface}", *figures)


def _through_interfaces(shape: Shape, folder: Path) -> Iterator[tuple[str, float, str, float, float]]:
    process = partial(timed_process, repeats=3)
    command = [REPROKIT, "compare", *shape.things, *(["--data", shape.data] if shape.data else [])]
    script = process(sys.executable, "-c", shape.script, statuses=(0,))
    yield "command", process(*command), "the script", script, 2
    yield (
        "command with `--html`",
        process(*command, "--html", folder / "report.html"),
        "the script",
        script,
        2,
    )

    compare = partial(kit.compare, *shape.things, data=shape.data)
    inside = timed(lambda: exec(shape.script, {}), repeats=2)
    yield "Python", timed(lambda: compare().to_dict(), repeats=2), "the script, its imports done", inside, 2
    opening = min(timed(compare().explore, repeats=1) for _ in range(2))
    yield "opening the explorer", opening, "the limit", EXPLORER_LIMIT, 1

    by_hand = folder / "by_hand.ipynb"
    cells = [nbformat.v4.new_code_cell(shape.script)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), by_hand)
    papermill = partial(timed_process, sys.executable, "-m", "papermill", repeats=2, statuses=(0,))
    asked = repr(
        {"runs": shape.things, "html": str(folder / "report.html")}
        | ({"data": shape.data} if shape.data else {})
    )
    ours = papermill(packaged("notebooks") / "compare.ipynb", folder / "out.ipynb", "-y", asked)
    theirs = papermill(by_hand, folder / "out.ipynb", "-k", "python3", "-l", "python")
    yield "notebook", ours, "the script as a notebook", theirs, 2


def _model_files(folder: Path, rows: pd.DataFrame, target: Any, rounds: int, **params: Any) -> Shape:
    sample = xgboost.DMatrix(rows[:5000], target[:5000], enable_categorical=True)
    files = [str(folder / name) for name in ("a.ubj", "b.ubj")]
    for seed, file in enumerate(files):
        xgboost.train(params | {"subsample": 0.5, "seed": seed}, sample, rounds).save_model(file)
    rows.to_parquet(folder / "rows.parquet")
    return Shape(files, str(folder / "rows.parquet"), _FOR_MODEL_FILES)


def _numbers(rows: int, columns: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).random((rows, columns), np.float32)).add_prefix("x")


def _small(folder: Path) -> Shape:
    rows = _numbers(1000, 10)
    return _model_files(folder, rows, rows.x0 * rows.x1, 20)


def _wide(folder: Path) -> Shape:
    rows = _numbers(5000, 5000)
    return _model_files(folder, rows, rows.iloc[:, :50].sum(axis=1), 200, colsample_bytree=0.05)


def _many_classes(folder: Path) -> Shape:
    rows = _numbers(20_000, 10)
    return _model_files(folder, rows, rows.x0 * 200 // 1, 20, objective="multi:softprob", num_class=200)


def _many_categories(folder: Path) -> Shape:
    codes = pd.DataFrame(np.random.default_rng(0).integers(3000, size=(100_000, 4))).add_prefix("c")
    rows = codes.map("level {}".format).astype("category")
    return _model_files(folder, rows, codes.sum(axis=1) % 7, 100, max_cat_threshold=1000)


def _tall(folder: Path) -> Shape:
    rows = _numbers(10_000_000, 8)
    return _model_files(folder, rows, rows.x0 * rows.x1, 100)


def _deep(folder: Path) -> Shape:
    training_data().iloc[:, :12].to_parquet(data := str(folder / "rows.parquet"))
    asked = {"experiment": "deep", "engine": "h2o", "data": data, "target": "Elevation", "rounds": 20}
    runs = run_cells(expand(asked | {"params.algorithm": "drf"}, {"seed": [1, 2]}, {}), store=folder)
    return Shape([run.path for run in runs], None, _FOR_H2O_RUNS)


def many_runs(folder: Path) -> Shape:
    """They fall into 50 groups."""
    sample = training_data()[:2000]
    rows = xgboost.DMatrix(sample.drop(columns="Cover_Type"), sample.Cover_Type)
    models = (xgboost.train({"subsample": 0.5, "seed": index // 2}, rows, 50) for index in range(100))
    runs = [
        kit.record(model, score=scored_rows()[:20_000], store=folder, experiment="many") for model in models
    ]
    return Shape([run.path for run in runs], None, _FOR_MANY_RUNS)


_SHAPES: dict[str, Callable[[Path], Shape]] = {
    "20 trees, 1,000 rows": _small,
    "5,000 features": _wide,
    "200 classes": _many_classes,
    "3,000 categories": _many_categories,
    "10 million rows": _tall,
    "DRF of depth 20": _deep,
    "100 runs": many_runs,
}
