"""The runner's overhead, and listing a store on S3."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import msgspec
import nbformat
import pyarrow.csv

from benchmarks.harness import REPROKIT, Result, timed, timed_process
from benchmarks.s3_server import BUCKET, find_weed, serving, variables
from kit.runs.record import RECORD_FILE, encode_record
from kit.runs.run import Run
from kit.runs.sources import load_data
from kit.runs.store import find_runs, new_identity

SEEDS = range(8)
RUNS = 1000
_TRAINING = """\
import pandas, xgboost
X = pandas.read_csv(data)
rows = xgboost.DMatrix(X.drop(columns="Elevation"), X.Elevation)
model = xgboost.train({"seed": seed, "subsample": 0.5, "nthread": 1}, rows, 20)
model.predict(rows)
model.save_model(data + ".ubj")
"""
_ONE_BY_ONE = f"""\
import json, s3fs
files = s3fs.S3FileSystem()
records = [json.loads(files.cat_file(f"{{run}}/run.json")) for run in files.ls("{BUCKET}/store/many")]
assert len(records) == {RUNS}
"""


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield _overhead(Path(folder))
        if weed := find_weed():
            yield _listing(weed, find_runs(Path(folder, "store"))[0])
        else:
            print("Listing on S3 was not measured: it needs SeaweedFS (weed).", file=sys.stderr)


def _overhead(folder: Path) -> Result:
    data, notebook, parameters = (str(folder / name) for name in ("rows.csv", "plain.ipynb", "many.yaml"))
    pyarrow.csv.write_csv(load_data("synthetic-covertype:2000"), data)
    cells = [nbformat.v4.new_code_cell(source) for source in (f"data = {data!r}\nseed = 0", _TRAINING)]
    cells[0].metadata.tags = ["parameters"]
    kernel = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), notebook)
    asked = {"engine": "xgboost", "data": data, "target": "Elevation", "rounds": 20, "threads": 1}
    Path(parameters).write_text(
        json.dumps(asked | {"params": {"subsample": 0.5}, "matrix": {"seed": [*SEEDS]}})
    )

    def in_turn(commands: list[list[object]]) -> float:
        return timed(lambda: [timed_process(*each, repeats=1, statuses=(0,)) for each in commands], repeats=3)

    papermill = Path(sys.executable).with_name("papermill")
    scripts = in_turn(
        [[sys.executable, "-c", f"data, seed = {data!r}, {seed}\n{_TRAINING}"] for seed in SEEDS]
    )
    notebooks = in_turn([[papermill, notebook, folder / "out.ipynb", "-p", "seed", seed] for seed in SEEDS])
    runs = in_turn([[REPROKIT, "run", parameters, "--store", folder / "store"]])
    # An overhead at or below zero would give no ratio, so that case is stated as whole times.
    if runs <= scripts:
        return Result(
            "8 small runs, in all",
            runs,
            "8 scripts plus half of papermill's overhead",
            (scripts + notebooks) / 2,
            1,
        )
    return Result(
        "Overhead of 8 small runs above plain scripts",
        runs - scripts,
        "8 `papermill` commands",
        notebooks - scripts,
        2,
    )


def _listing(weed: str, run: Run) -> Result:
    with serving(weed) as server, patch.dict(os.environ, variables(server.port)):
        client = server.client()

        def put(_: int) -> None:
            identity, created = new_identity()
            record = encode_record(msgspec.structs.replace(run.record, id=identity, created=created))
            # Neither side reads the other files, so they are there but empty.
            for name, content in (dict.fromkeys(run.record.files, b"") | {RECORD_FILE: record}).items():
                client.put_object(Bucket=BUCKET, Key=f"store/many/{identity}/{name}", Body=content)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(put, range(RUNS)))
        return Result(
            f"`reprokit ls` over {RUNS:,} runs on S3",
            timed_process(REPROKIT, "ls", f"s3://{BUCKET}/store", statuses=(0,)),
            "A script that reads their records one by one with s3fs",
            timed_process(sys.executable, "-c", _ONE_BY_ONE, statuses=(0,)),
            2,
        )
