"""Comparing two stored H2O runs of 350 trees and 581,012 x 7 predictions."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h2o
from h2o.tree import H2OTree

from benchmarks.harness import REPROKIT, Result, timed, timed_process
from benchmarks.inputs import CACHE, scored_file, scored_rows, training_data
from kit.engines.h2o.cluster import own_cluster, quietly
from kit.execute.experiment import run_experiment
from kit.execute.packaged import packaged
from kit.runs.run import Run
from kit.runs.store import find_runs


def measure() -> Iterator[Result]:
    first, again, other = _runs()
    with own_cluster() as folder, quietly():
        scored_rows().iloc[:, :12].to_csv(folder / "rows.csv", index=False)
        rows = h2o.import_file(str(folder / "rows.csv"))
        models = [h2o.load_model(str(Path(run.path, "model.bin"))) for run in (first, other)]
        baseline = timed(partial(_loop, models, [model.predict(rows) for model in models]), repeats=1)
    for run, how in ((again, "equal"), (other, "differing everywhere")):
        yield Result(
            f"`reprokit compare` on two H2O runs, {how}, whole process",
            timed_process(REPROKIT, "compare", first.path, run.path),
            "a loop over `as_data_frame` and `H2OTree`",
            baseline,
            15,
        )


def _runs() -> list[Run]:
    if not (CACHE / "h2o").is_dir():
        print("Training the H2O benchmark runs, once...", file=sys.stderr)
        given = {"experiment": "h2o", "data": str(CACHE / "train.parquet"), "score": str(scored_file())}
        training_data().to_parquet(given["data"])
        file = packaged("parameters") / "covertype-h2o.yaml"
        run_experiment(file, overrides=given, store=CACHE)
        run_experiment(file, overrides=given | {"params.nbins": 64, "repeats": 1}, store=CACHE)
    return find_runs(CACHE / "h2o")


def _loop(models: list[Any], predictions: list[Any]) -> int:
    differing = 0
    for name in predictions[0].names:
        a, b = (frame[name].as_data_frame(use_pandas=False) for frame in predictions)
        differing += sum(x != y for x, y in zip(a, b, strict=True))
    for number in range(50):
        for label in "1234567":
            a, b = (H2OTree(model, number, label, plain_language_rules="FALSE") for model in models)
            differing += (a.features, a.predictions) != (b.features, b.predictions)
    return differing
