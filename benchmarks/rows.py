"""Comparing 581,012 x 7 predictions, of which a third of the rows differ."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import partial

import datacompy
import numpy as np
import pandas as pd
import polars as pl

import kit
from benchmarks.harness import Result, allocated, timed
from benchmarks.inputs import ROWS


def measure() -> Iterator[Result]:
    logging.getLogger("datacompy").setLevel(logging.ERROR)
    a, b = _predictions(ROWS)
    ours = timed(partial(_compare, a, b))
    keyed = [pl.from_pandas(frame.reset_index()) for frame in (a, b)]
    theirs = {
        "pandas": timed(lambda: datacompy.PandasCompare(a, b, on_index=True).report()),
        "Polars": timed(lambda: datacompy.PolarsCompare(*keyed, join_columns="index").report()),
    }
    best = min(theirs, key=theirs.__getitem__)
    yield Result(
        "Row diff, all statistics", ours, f"datacompy ({best}, its faster) with its report", theirs[best], 2
    )
    large = partial(_compare, *_predictions(10 * ROWS))
    name, against = "Row diff of 5.8 million rows", "10 times 581,012 rows"
    yield Result(name, timed(large), against, 10 * ours, 1)
    yield Result(
        f"{name}, memory", allocated(large), against, 10 * allocated(partial(_compare, a, b)), 1, "MiB"
    )


def _predictions(rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(0)
    a = rng.dirichlet(np.ones(7), rows)
    b = a.copy()
    changed = rng.random(rows) < 1 / 3
    b[changed] *= 1 + rng.normal(scale=1e-5, size=(changed.sum(), 7))
    names = [f"p{label}" for label in range(1, 8)]
    return pd.DataFrame(a, columns=names), pd.DataFrame(b, columns=names)


def _compare(a: pd.DataFrame, b: pd.DataFrame) -> object:
    return kit.compare(a, b).to_dict()
