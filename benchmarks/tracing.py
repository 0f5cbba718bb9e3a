"""Scoring rows with the kit's own scorer, and finding each row's first differing tree."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import xgboost

import kit
from benchmarks.harness import Result, peak_memory, timed
from benchmarks.inputs import ROWS, Name, booster, model_file, scored_file, scored_rows, stored_run
from kit.tables.read import as_table
from kit.trees.read import read_model
from kit.trees.scoring.score import predict

_SCORED = 100_000
_LEAF_SAMPLE = 20_000


def measure() -> Iterator[Result]:
    rows, model, forest = scored_rows()[:_SCORED], booster("a"), read_model(model_file("a"))
    predict(forest, as_table(rows[:5000]))  # loads the compiled code
    engine = timed(lambda: model.inplace_predict(rows), repeats=2)
    ours = timed(lambda: predict(forest, as_table(rows)), repeats=2)
    yield Result(f"Score {_SCORED:,} rows on 7,000 trees", ours, "`inplace_predict`", engine, 1)
    pair = timed(lambda: kit.compare(model_file("a"), model_file("late"), data=rows), repeats=2)
    yield Result(
        "Score them on two models that share 900 rounds", pair, "`inplace_predict` twice", 2 * engine, 1
    )

    for other, how in (("b", "diverged from the start"), ("late", "sharing 900 rounds")):
        paths = [stored_run("a").path, stored_run(other).path]
        baseline = timed(partial(_leaves, other), repeats=1) * ROWS / _LEAF_SAMPLE
        name = f"`first_tree` of all {ROWS:,} rows, {how}"
        ours = timed(partial(_first_trees, *paths), repeats=3)
        yield Result(name, ours, f"`pred_leaf` on both, scaled from {_LEAF_SAMPLE:,} rows", baseline, 100)
        code = f"import kit; kit.compare(*{paths!r}, data={str(scored_file())!r}).rows.to_frame()"
        yield Result(f"{name}, memory", peak_memory(code), "the limit", 1, 1, "GiB")


def _first_trees(a: str, b: str) -> None:
    """From the files on disk: the runs, and the data with its fingerprint check."""
    frame = kit.compare(a, b, data=scored_file()).rows.to_frame()
    assert frame.first_tree.notna().all()


def _leaves(other: Name) -> object:
    rows = xgboost.DMatrix(scored_rows()[:_LEAF_SAMPLE])
    a, b = (booster(name).predict(rows, pred_leaf=True) for name in ("a", other))
    return (a != b).argmax(axis=1)
