"""Parameter files and notebooks for tests, and the real command to run them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil

from kit.runs.record import NOTEBOOK_FILE
from kit.runs.run import Run

REPROKIT = [sys.executable, "-m", "kit.cli"]
SMALL = {"data": "synthetic-covertype:300", "target": "Elevation", "rounds": 2, "threads": 1}
# Stores a run without an engine, whose import would take most of a test's time.
STORE_EMPTY_RUN = """\
import os
from kit.execute.publish import publish
from kit.runs.store import Record, new_identity
identity, created = new_identity()
tags = {name: os.environ.get(name, "") for name in ("WORKER", "OMP_NUM_THREADS", "PYTHONHASHSEED")}
publish(None, Record(experiment="own", id=identity, created=created, status="ok", tags=tags), {})"""


def write_parameters(folder, **values):
    file = folder / "trial.yaml"
    file.write_text(json.dumps(values))
    return file


def write_notebook(folder, parameters, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in (parameters, *sources)]
    cells[0].metadata.tags = ["parameters"]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / "own.ipynb")
    return "own.ipynb"


def reprokit_run(file, *options, **how):
    """The finished process, and the runs that it printed."""
    command = [*REPROKIT, "run", str(file), "--json", *map(str, options)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **how)
    printed = json.loads(done.stdout)["runs"] if done.stdout else []
    runs = [Run.open(run["path"]) for run in printed]
    assert [run["status"] for run in printed] == [run.record.status for run in runs]
    return done, runs


def code_cells(run):
    notebook = nbformat.reads(run.read(NOTEBOOK_FILE).decode(), 4)
    nbformat.validate(notebook)
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def stored_bytes(run):
    return b"".join(file.read_bytes() for file in Path(run.path).iterdir())


def has_gpu():
    return (
        bool(shutil.which("nvidia-smi"))
        and subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode == 0
    )


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
