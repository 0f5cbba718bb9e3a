"""The commands that read and write plain files, as whole processes, beside a short script for the job."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import REPROKIT, Result, timed_process
from benchmarks.inputs import stored_run

# Polars does this several times faster than pandas.
_BY_KEY = """
import sys, polars
a, b = map(polars.read_csv, sys.argv[1:3])
both = a.join(b, on="id", how="full", validate="1:1")
differing = both.filter((both["predict"] != both["predict_right"]) | (both["p1"] != both["p1_right"]))
print(len(differing), (both["p1"] - both["p1_right"]).abs().max())
for file in sys.argv[3:]:
    differing.write_csv(file)
"""
_VERIFY = """
import hashlib, json, pathlib, sys
for record in pathlib.Path(sys.argv[1]).rglob("run.json"):
    for name, file in json.loads(record.read_bytes())["files"].items():
        assert hashlib.sha256((record.parent / name).read_bytes()).hexdigest() == file["sha256"]
"""


def measure() -> Iterator[Result]:
    def beside(name: str, arguments: list[object], script: str, *given: object) -> Result:
        theirs = timed_process(sys.executable, "-c", script, *given, repeats=3, statuses=(0,))
        return Result(name, timed_process(REPROKIT, *arguments, repeats=3), "a script", theirs, 2)

    with tempfile.TemporaryDirectory() as folder:
        for rows in (1000, 3_000_000):
            files = _prediction_files(Path(folder), rows)
            compare, exported = ["compare", *files, "--key", "id"], Path(folder, "rows.csv")
            name = f"Two CSV files of {rows:,} predictions, by a text id"
            yield beside(name, compare, _BY_KEY, *files)
            yield beside(
                f"{name}, with `--export-rows`",
                [*compare, "--export-rows", exported],
                _BY_KEY,
                *files,
                exported,
            )
    run = stored_run("a").path
    yield beside("`reprokit verify` on a large run", ["verify", run], _VERIFY, run)


def _prediction_files(folder: Path, rows: int) -> list[Path]:
    """The second holds the rows in another order, and a tenth of them differ."""
    rng = np.random.default_rng(0)
    first = rng.random(rows)
    second = np.where(rng.random(rows) < 0.1, first * 0.999, first)
    ids = pd.Series(rng.permutation(rows)).map("customer-{}".format)
    a, b = (
        pd.DataFrame({"id": ids, "predict": np.where(share > 0.5, "yes", "no"), "p1": share})
        for share in (first, second)
    )
    a.to_csv(folder / "a.csv", index=False)
    b.sample(frac=1, random_state=0).to_csv(folder / "b.csv", index=False)
    return [folder / "a.csv", folder / "b.csv"]
