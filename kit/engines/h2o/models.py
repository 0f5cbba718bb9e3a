"""A live H2O model as plain data. Its cluster may be the user's, so every frame made here is removed."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from kit.arrow import to_numpy
from kit.engines.base import Trained
from kit.engines.h2o import facts, frames, tree_api
from kit.engines.h2o.clean_csv import conformed
from kit.engines.h2o.cluster import quietly
from kit.engines.h2o.masking import masked_binary, masked_mojo
from kit.engines.h2o.parsing import Route
from kit.errors import KitError
from kit.tables import read
from kit.tables.predictions import Predictions
from kit.text import listed
from kit.trees.forest import Forest
from kit.trees.mojo import reader as mojo

BINARY_FILE = "model.bin"
MOJO_FILE = "model.zip"


def owns(model: object) -> bool:
    from h2o.model import ModelBase

    return isinstance(model, ModelBase)


def forest(model: Any) -> Forest:
    _check_readable(model)
    with _scratch() as folder:
        return _trees(model, _mojo(model, folder))


def describe(model: Any, score: Any) -> Trained:
    import h2o

    _check_readable(model)
    with _scratch() as folder:
        if _is_frame(score):
            return export(model, {"score": predict(model, score, folder)}, None, folder)
        table = read.as_table(score)
        table = conformed(table.select(_inputs(model, table.column_names)), facts.input_domains(model))
        frame, _ = frames.send(table, table.column_names, folder, Route(upload=True))
        try:
            if frame.nrows != len(table):
                raise KitError(f"H2O finds {frame.nrows:,} rows where there are {len(table):,}")
            predictions = {"score": predict(model, frame, folder)}
            return export(model, predictions, frames.download(frame, folder), folder)
        finally:
            h2o.remove(frame)


def as_table(rows: Any) -> pa.Table:
    if not _is_frame(rows):
        return read.as_table(rows)
    with _scratch() as folder:
        return frames.download(rows, folder)


def predict(model: Any, frame: Any, folder: Path) -> Predictions:
    import h2o

    _inputs(model, frame.names)
    result = model.predict(frame)
    try:
        table = frames.download(result, folder)
    finally:
        h2o.remove(result)
    classes = facts.classes(model)
    numbers = [
        to_numpy(column.cast(pa.float64(), safe=False)) for column in table.columns[1 if classes else 0 :]
    ]
    if classes is None:
        return Predictions(len(table), {"predict": numbers[0]})
    # By position: H2O calls the column of the label 1 "p1", and that of the label "predict" "predict0".
    names = [f"{prefix}_{label}" for prefix in ("p", "cal_p") for label in classes]
    labels = {"predict": table.column(0).combine_chunks()}
    return Predictions(len(table), dict(zip(names, numbers, strict=False)), labels, label="predict")


def export(model: Any, predictions: dict[str, Predictions], held: pa.Table | None, folder: Path) -> Trained:
    """`held` has the scored rows as H2O parsed them, where the kit has read them too."""
    import h2o

    binary = Path(h2o.download_model(model, str(folder), filename=BINARY_FILE)).read_bytes()
    content = _mojo(model, folder)
    trees = _trees(model, content)
    files, notes = {}, []
    if masked := masked_binary(model, binary):
        files[BINARY_FILE] = masked
    else:
        notes.append("H2O's binary model is left out, since it may quote a credential.")
    if content:
        files[MOJO_FILE] = masked_mojo(model, content)
    else:
        notes.append(
            f"H2O {h2o.__version__} reserves MOJO export for licensed users, so the trees come from its "
            f"public tree API, which does not show {', or '.join(trees.spec.hidden)}."
        )
    return Trained(
        engine="h2o",
        forest=trees,
        files=files,
        predictions=predictions,
        resolved=facts.resolved(model),
        training=facts.training(model),
        environment=facts.environment(model),
        history=facts.history(model),
        importances=facts.importances(model),
        notes=notes,
        scored_as=held,
    )


def _trees(model: Any, content: bytes | None) -> Forest:
    return mojo.parse(content) if content else tree_api.read_forest(model)


def _mojo(model: Any, folder: Path) -> bytes | None:
    """None where the package or the server reserves MOJO export for licensed users."""
    from h2o.exceptions import H2OError

    try:
        return Path(model.download_mojo(str(folder / MOJO_FILE))).read_bytes()
    except H2OError as error:
        if "H2O-3 Secure" in str(error):
            return None
        raise


def _check_readable(model: Any) -> None:
    if model._model_json is None:
        raise KitError("this H2O estimator has not been trained")
    if model.algo not in ("gbm", "drf"):
        raise KitError(f"the kit reads H2O's GBM and DRF, not {model.algo}: compare its predictions instead")


def _inputs(model: Any, available: list[str]) -> list[str]:
    """The columns that the model predicts from. H2O itself would take one that is absent as missing."""
    needed = [*facts.feature_names(model), *filter(None, [facts.column_of(model, "offset")])]
    if absent := [name for name in needed if name not in available]:
        raise KitError(f"the rows to score lack {listed(absent)}: give them the model's columns, by name")
    return needed


def _is_frame(rows: object) -> bool:
    import h2o

    return isinstance(rows, h2o.H2OFrame)


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="reprokit-h2o-") as folder, quietly():
        yield Path(folder)
