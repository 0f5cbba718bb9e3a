"""Comparing the trees of two 7,000-tree XGBoost models."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import orjson
import xgboost

import kit
from benchmarks.harness import Result, allocated, timed
from benchmarks.inputs import Name, booster, model_file, stored_run
from kit.diff.trees.tree_diff import TreeDiff
from kit.runs.run import Run


def measure() -> Iterator[Result]:
    for other, how in (("a", "equal"), ("b", "differing everywhere")):
        yield Result(
            f"Tree diff of two stored runs, {how}",
            timed(partial(_diff_stored, stored_run("a"), stored_run(other))),
            "`trees_to_dataframe` twice, `DataFrame.compare`",
            timed(partial(_diff_frames, booster("a"), booster(other)), repeats=2),
            30,
        )
        yield Result(
            f"Compare two UBJSON files, {how}",
            timed(partial(_compare_files, model_file("a"), model_file(other))),
            "orjson on their JSON forms, `==`",
            timed(partial(_parse_and_equate, other)),
            2,
        )
    with tempfile.TemporaryDirectory() as folder:
        small = [Path(folder, f"{name}.ubj") for name in "ab"]
        for name, path in zip(("a", "b"), small, strict=True):
            booster(name)[::10].save_model(path)  # the first rounds alone have smaller trees
        many, few = (partial(_compare_files, *files) for files in ((model_file("a"), model_file("b")), small))
        name, against = "Compare 7,000 trees", "10 times 700 trees"
        yield Result(name, timed(many), against, 10 * timed(few), 1)
        yield Result(f"{name}, memory", allocated(many), against, 10 * allocated(few), 1, "MiB")


def _diff_stored(a: Run, b: Run) -> object:
    """From the files on disk, checksums included."""
    diff = TreeDiff(Run.open(a.path).forest(), Run.open(b.path).forest(), tol=1e-6)
    return diff.verdict, diff.first, diff.first_split


def _diff_frames(a: xgboost.Booster, b: xgboost.Booster) -> object:
    frame_a, frame_b = (model.trees_to_dataframe().set_index("ID") for model in (a, b))
    if not frame_a.index.equals(frame_b.index):
        frame_a, frame_b = frame_a.align(frame_b)
    return frame_a.compare(frame_b)


def _compare_files(a: Path, b: Path) -> object:
    return kit.compare(a, b).to_dict()


def _parse_and_equate(other: Name) -> bool:
    a, b = (orjson.loads(model_file(name, suffix=".json").read_bytes()) for name in ("a", other))
    return a == b
