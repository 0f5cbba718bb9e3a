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
    install: str  # what to give pip where the library is missing


# Each key is also the name under which the library is imported.
ENGINES = {
    "xgboost": Entry("kit.engines.xgboost", "train_xgboost.ipynb", "xgboost"),
    "h2o": Entry("kit.engines.h2o", "train_h2o.ipynb", "h2o"),
    "lightgbm": Entry("kit.engines.lightgbm", "train_lightgbm.ipynb", "lightgbm"),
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
        raise KitError(f"{name} is not installed: run pip install {entry(name).install}") from None


def engine_of(model: object) -> Engine | None:
    """The engine that a live model belongs to. No library is imported to find out."""
    return next((engine for engine in _engines_behind(model) if engine.owns(model)), None)


def table_of(rows: object) -> pa.Table:
    """Rows as the user has them, an engine's own frames included."""
    from kit.tables.read import as_table

    engine = next(_engines_behind(rows), None)
    return engine.as_table(rows) if engine else as_table(rows)


def _engines_behind(thing: object) -> Iterator[Engine]:
    libraries = {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}
    return (load_engine(name) for name in ENGINES if name in libraries and name in sys.modules)
