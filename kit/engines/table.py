"""The engines that the kit knows."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, cast

from kit.engines.base import Engine
from kit.engines.parameters import suggestion
from kit.errors import KitError

if TYPE_CHECKING:
    import pyarrow as pa


class Entry(NamedTuple):
    module: str
    notebook: str


# Each key is also the name under which the library is installed and imported.
ENGINES = {
    "xgboost": Entry("kit.engines.xgboost", "train_xgboost.ipynb"),
    "h2o": Entry("kit.engines.h2o", "train_h2o.ipynb"),
    "lightgbm": Entry("kit.engines.lightgbm", "train_lightgbm.ipynb"),
}


def entry(name: str) -> Entry:
    if name not in ENGINES:
        raise KitError(f"{name!r} is not an engine{suggestion(name, ENGINES)}")
    return ENGINES[name]


def load_engine(name: str) -> Engine:
    try:
        return cast(Engine, importlib.import_module(entry(name).module))
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise KitError(f"{name} is not installed: run pip install {name}") from None


def engine_of(model: object) -> Engine | None:
    """The engine that a live model belongs to. No library is imported to find out."""
    engine = next((engine for engine in _engines_behind(model) if engine.owns(model)), None)
    for kind in type(model).__mro__ if engine else ():
        if _library(kind) in ENGINES:
            break
        if {"predict", "predict_proba"} & vars(kind).keys():
            raise KitError(
                f"{kind.__name__} has its own way to predict, which its trees do not show: "
                "compare its predictions, or pass the library's own model"
            )
    return engine


def table_of(rows: object) -> pa.Table:
    """Rows as the user has them, an engine's own frames included."""
    from kit.tables.read import as_table

    engine = next(_engines_behind(rows), None)
    return engine.as_table(rows) if engine else as_table(rows)


def _library(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def _engines_behind(thing: object) -> Iterator[Engine]:
    libraries = set(map(_library, type(thing).__mro__))
    return (load_engine(name) for name in ENGINES if name in libraries and name in sys.modules)
