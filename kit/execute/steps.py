"""The steps that the training notebooks share. What they print is stored, so it holds no rows."""

from __future__ import annotations

import ast
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from kit.engines.assemble import assemble_job
from kit.engines.base import Job, Trained
from kit.engines.job import load_job
from kit.engines.parameters import KEYS, RUNNER_KEYS, Parameters, suggestion
from kit.errors import KitError
from kit.execute.matrix import expand
from kit.execute.parameter_file import read_overrides, read_parameter_file
from kit.execute.publish import PACKAGES, publish, under_runner
from kit.runs.run import Run
from kit.runs.store import check_store
from kit.tables.builtin import is_builtin
from kit.text import count, listed, printable

_EXAMPLE = {"data": "synthetic-covertype", "target": "Cover_Type"}
_DECLARED = ("parameters", "store", *(key for key in KEYS if key not in RUNNER_KEYS))


@dataclass(frozen=True)
class Settings:
    parameters: Parameters
    store: str | None
    started: float = field(default_factory=time.monotonic)

    def __repr__(self) -> str:
        return "\n".join(f"{key}: {value}" for key, value in self.parameters.shown().items())


def load_settings(engine: str, notebook: Mapping[str, Any]) -> Settings:
    """The parameter file that the notebook's variables name, if any, under those variables themselves."""
    _refuse_unknown(notebook.get("In", []))
    given = {key: notebook[key] for key in _DECLARED if notebook.get(key) is not None}
    file, store = given.pop("parameters", None), given.pop("store", None)
    overrides = read_overrides(given)

    values: dict[str, Any] = {"experiment": engine}
    axes: dict[str, list[Any]] = {}
    if file is not None:
        values, axes = read_parameter_file(file)
    elif is_builtin(overrides.get("data", _EXAMPLE["data"])):
        values |= _EXAMPLE | ({} if "target" in overrides else {"task": "classification"})
    if engine in axes.get("engine", []):
        overrides["engine"] = engine
    cell, *others = expand({"engine": engine} | values, axes, overrides)
    if cell.parameters.engine not in (engine, None):
        raise KitError(
            f"the parameter file asks for {cell.parameters.engine}, and this notebook trains {engine}"
        )
    if cell.parameters.packages and cell.parameters.packages != os.environ.get(PACKAGES):
        raise KitError(
            "the parameter file has packages, which a notebook on its own cannot honour: use `reprokit run`"
        )
    if others:
        _say(f"Training the first of {len(others) + 1} matrix cells. `reprokit run` trains them all.")
    if not under_runner():
        check_store(store)
    return Settings(msgspec.structs.replace(cell.parameters, engine=engine, notebook=None), store)


def load_data(settings: Settings) -> Job:
    job = load_job(settings.parameters)
    roles = {"train on": job.train, "validate on": job.valid, "score": job.score}
    task = f"Classification with {len(job.classes)} labels" if job.classes else "Regression"
    _say(f"{task}, from {count(len(job.features), 'feature')}")
    _say(listed(f"{count(len(rows.table), 'row')} to {role}" for role, rows in roles.items() if rows))
    return job


def store_run(settings: Settings, job: Job, trained: Trained) -> Run:
    record, files = assemble_job(job, trained, seconds=time.monotonic() - settings.started)
    run = publish(settings.store, record, files)
    _say(f"{count(len(trained.forest.trees), 'tree')}, trained on {record.training.device}")
    for line in [*(f"{name}: {value:.6g}" for name, value in record.metrics.items()), *record.remarks]:
        _say(line)
    if not under_runner():
        _say(f"Stored at {run.path}")
    return run


def _refuse_unknown(cells: list[str]) -> None:
    """papermill injects any name that it is given, and only logs that the notebook does not declare it."""
    declared = set(_DECLARED)
    for source in cells:
        names = _assigned(source)
        if not source.startswith("# Parameters\n") or set(_DECLARED) <= set(names):
            declared.update(names)
    for source in cells:
        for name in _assigned(source):
            if name in RUNNER_KEYS and name not in declared:
                raise KitError(f"{name} is for `reprokit run`: a notebook on its own cannot honour it")
            if name not in declared:
                raise KitError(f"{name!r} is not a parameter of this notebook{suggestion(name, _DECLARED)}")


def _assigned(source: str) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:
        return []
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _say(line: str) -> None:
    print(printable(line))
