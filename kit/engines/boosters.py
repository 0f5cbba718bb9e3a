"""What XGBoost and LightGBM have in common here."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_info

from kit.engines.base import Job
from kit.engines.parameters import Parameters, suggestion
from kit.errors import KitError
from kit.numeric import Array
from kit.tables.predictions import Predictions
from kit.text import listed
from kit.trees.forest import Forest
from kit.trees.response import respond
from kit.trees.spec import Spec

_TIME_AND_SOURCE = re.compile(r"^\[[0-9:]{8}\] \S+ | at \S+, line \d+ \.$")
LOADED = (
    "The model was loaded rather than trained here, so its settings are unknown, "
    "and the environment is the one that scored it."
)


@contextmanager
def complaints(library: str, kind: type[Exception]) -> Iterator[None]:
    """Turn the library's errors into one line, without its clock time, source path and C++ stack."""
    try:
        yield
    except (kind, ValueError, TypeError) as error:
        lines = str(error).partition("Stack trace:")[0].strip().splitlines() or [type(error).__name__]
        raise KitError(f"{library}: {_TIME_AND_SOURCE.sub('', lines[0])}") from None


def unknown_parameter(library: str, name: str, known: list[str]) -> KitError:
    return KitError(f"{library} would ignore params.{name}{suggestion(name, known)}")


def settled(job: Job, aliases: Mapping[str, Iterable[str]]) -> Parameters:
    asked = job.parameters.absorbing(aliases)
    asked.check_early_stopping()
    return asked


def check_objective(job: Job, objective: str, *, binary: bool, multiclass: bool) -> None:
    classes = len(job.classes or ())
    if not ((multiclass or (binary and classes == 2)) if classes else not (binary or multiclass)):
        task = f"classification with {classes} labels" if classes else "regression"
        raise KitError(f"params.objective {objective} does not suit {task}: leave it out, or change task")


def with_spec(forest: Forest, **changes: Any) -> Forest:
    return dataclasses.replace(forest, spec=msgspec.structs.replace(forest.spec, **changes))


def from_margins(spec: Spec, margins: Array) -> Predictions:
    """The engine has walked the trees, so nothing that keeps the kit from walking them matters."""
    slope = {key: value for key, value in spec.extras.items() if key == "sigmoid slope"}
    return respond(msgspec.structs.replace(spec, extras=slope), margins)


def tabulate(spec: Spec, outputs: Array) -> Predictions:
    """The engine's own outputs, rows x outputs, under the names that the kit's scorer gives them."""
    layout = from_margins(spec, outputs[:0])
    if layout.label and outputs.shape[1] == 1:
        outputs = np.hstack([1 - outputs, outputs])
    numbers = dict(zip(layout.numbers, np.ascontiguousarray(outputs.T), strict=True))
    if layout.label is None:
        return Predictions(len(outputs), numbers)
    classes = layout.texts[layout.label].dictionary
    labels = pa.DictionaryArray.from_arrays(outputs.argmax(axis=1).astype(np.int32), classes)
    return Predictions(len(outputs), numbers, {layout.label: labels}, label=layout.label)


def model_columns(rows: Any, forest: Forest) -> Any:
    """A frame without its other columns, such as an id. Rows of the model's width go as they are."""
    if isinstance(rows, pa.Table):
        rows = rows.to_pandas()
    features = forest.spec.features
    if not isinstance(rows, pd.DataFrame) or rows.shape[1] <= len(features):
        return rows
    return rows.iloc[:, feature_positions([str(name) for name in rows.columns], forest)]


def feature_positions(columns: list[str], forest: Forest) -> list[int]:
    # LightGBM writes a space in a name as an underscore.
    found = {name.replace(" ", "_"): at for at, name in enumerate(columns)}
    found |= {name: at for at, name in enumerate(columns)}
    names = [feature.name for feature in forest.spec.features]
    if absent := [index for index, name in enumerate(names) if name not in found]:
        raise KitError(
            f"the model takes {len(names)} features, and the {len(columns)} columns given do not name "
            f"{listed(forest.spec.feature_name(index) for index in absent)}: give exactly its features"
        )
    return [found[str(name)] for name in names]


def distribution(library: ModuleType) -> dict[str, str | None]:
    """Which package the imported files came from, such as xgboost-cpu, and the platform it was built for."""
    site = Path(str(library.__file__)).parent.parent
    installed = map(metadata.PathDistribution, site.glob(f"{library.__name__}*.dist-info"))
    found = [
        package
        for package in installed
        if any(file.parts == (library.__name__, "__init__.py") for file in package.files or ())
    ]
    if len(found) != 1:  # two that own the same files do not tell which was written last
        return {"build.distribution": None, "build.wheel": None}
    tags = re.findall(r"(?m)^Tag: (\S+)", found[0].read_text("WHEEL") or "")
    return {"build.distribution": found[0].name.replace("_", "-"), "build.wheel": " ".join(tags) or None}


def openmp_threads() -> int | None:
    """How many threads a library gets that asks OpenMP for all of them."""
    pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp"]
    return pools[0] if len(set(pools)) == 1 else None


def flat_history(by_role: Mapping[str, Mapping[str, list[Any]]]) -> dict[str, list[float | None]]:
    return {
        f"{role}.{metric}": [float(value) for value in values]
        for role, metrics in by_role.items()
        for metric, values in metrics.items()
    }


def typed(text: str) -> Any:
    """A setting that the library reports as text."""
    for kind in (int, float):
        try:
            return kind(text) if text.strip("-").lower() not in ("inf", "nan") else text
        except ValueError:
            continue
    return text
