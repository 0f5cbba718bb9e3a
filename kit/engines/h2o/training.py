"""Train as a plain script would: `import_file`, `asfactor` on the labels, and `train`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import pyarrow as pa

from kit.engines.base import Job, Rows, Trained
from kit.engines.h2o import facts, frames, settings
from kit.engines.h2o.attached import address_of, attached_cluster
from kit.engines.h2o.clean_csv import conformed
from kit.engines.h2o.cluster import own_cluster, quietly
from kit.engines.h2o.jvm import require_java
from kit.engines.h2o.models import export, predict
from kit.engines.h2o.parsing import Route, new_key
from kit.engines.labels import is_number, label_texts
from kit.errors import KitError
from kit.text import listed


def check(job: Job) -> None:
    parameters = settings.resolve(job.parameters)
    if parameters.cluster:
        address_of(parameters.cluster)
    else:
        require_java()
    settings.estimator(parameters)
    if parameters.early_stopping and job.valid is None and not parameters.params.get("nfolds"):
        raise KitError("params.stopping_rounds needs a validation set: set valid to a file, or a share")


def train(job: Job) -> Trained:
    check(job)
    asked = settings.resolve(job.parameters)
    with (
        attached_cluster(asked.cluster)
        if asked.cluster
        else own_cluster(threads=asked.threads, nodes=asked.nodes or 1, reproducible=asked.reproducible)
    ) as folder:
        return train_connected(job, folder)


def train_connected(job: Job, folder: Path) -> Trained:
    """Train in the cluster that the `h2o` package is connected to."""
    asked = settings.resolve(job.parameters)
    model = settings.estimator(asked)
    inputs = [*job.features, *filter(None, [asked.offset])]
    labelled = [*inputs, *filter(None, [asked.target, asked.weight])]
    load = partial(frames.load, folder=folder, route=Route(bool(asked.cluster), asked.chunk_size))
    with quietly():
        train = load(_trainable(job.train, job), labelled)
        loaded = {"train": train, "score": train}
        if job.valid:
            loaded["valid"] = load(_like(job.valid, train, labelled), labelled)
        if job.score is not job.train:
            loaded["score"] = load(_like(job.score, train, inputs), inputs)
        for role in loaded.keys() - {"score"} if job.classes else ():
            loaded[role].frame[asked.target] = loaded[role].frame[asked.target].asfactor()
        model.train(
            model_id=new_key(folder),
            y=asked.target,
            training_frame=train.frame,
            validation_frame=loaded["valid"].frame if job.valid else None,
            weights_column=asked.weight,
            offset_column=asked.offset,
        )
        predictions = {role: predict(model, loaded[role].frame, folder) for role in loaded if role != "train"}
        trained = export(model, predictions, loaded["score"].held, folder)
    notes = [*_notes(job, facts.feature_names(model), loaded), *trained.notes]
    cluster = trained.training.cluster | {"chunk_size": train.chunk_size}
    training = msgspec.structs.replace(trained.training, cluster=cluster)
    return replace(trained, training=training, notes=list(dict.fromkeys(notes)))


def _trainable(rows: Rows, job: Job) -> Rows:
    """H2O takes true and false for labels whatever the task, and makes no labels of fractions."""
    table, name = rows.table, job.parameters.target
    if job.classes is None and not is_number(table[name]):
        target = table[name].cast(pa.int8())
    elif is_number(table[name]) and any("." in label for label in job.classes or ()):
        target = label_texts(table[name])
    else:
        return rows
    return replace(
        rows, table=table.set_column(table.column_names.index(name), name, target), whole_file=False
    )


def _like(rows: Rows, train: frames.Loaded, columns: list[str]) -> Rows:
    domains = {name: levels for name, levels in train.domains.items() if name in columns}
    return replace(rows, table=conformed(rows.table, domains))


def _notes(job: Job, used: list[str], loaded: dict[str, frames.Loaded]) -> Iterator[str]:
    for misread in filter(None, (each.misread for each in loaded.values())):
        yield f"H2O was given a clean copy of the rows, since its own reading of the file differs: {misread}."
    if dropped := [name for name in job.features if name not in used]:
        yield f"H2O left out {listed(dropped)}, as it does any feature that is constant or empty."
    if used != [name for name in job.features if name in used]:
        yield "H2O took the features in the order of the data's columns, not that of `features`."
