"""From a trained model to a run's record and files, in one way for every engine and every way of training."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

import pyarrow as pa

from kit.engines.base import Job, Trained
from kit.engines.labels import is_number
from kit.engines.metrics import measure
from kit.engines.parameters import Parameters, scrubbed
from kit.errors import KitError
from kit.locations import without_credentials
from kit.runs.environment import capture
from kit.runs.fingerprint import fingerprint
from kit.runs.record import PREDICTIONS_FILE, TREES_FILE, Data, Fingerprint, Record, ScorerCheck
from kit.runs.store import new_identity
from kit.tables.stored import write_stored
from kit.trees.scoring.selfcheck import check_scorer
from kit.trees.stored import write_forest


def assemble_job(job: Job, trained: Trained, *, seconds: float) -> tuple[Record, dict[str, bytes]]:
    asked = job.parameters
    scored = fingerprint(job.score.table.select(job.features))
    labelled = [*job.features, *filter(None, [asked.target, asked.weight, asked.offset])]
    data = {}
    for role, rows in {
        "train": job.train,
        "valid": job.valid,
        "score": job.score,
        "unsplit": job.unsplit,
    }.items():
        if rows:
            digest = scored if role == "score" else fingerprint(rows.table.select(labelled), like=scored)
            data[role] = Data(fingerprint=digest, location=without_credentials(rows.location), form="frame")

    judged = {"valid": job.valid.table} if job.valid else {}
    if asked.target in job.score.table.column_names and not _scores_training_rows(job, scored):
        judged["score"] = job.score.table
    metrics: dict[str, float] = {}
    for role, table in judged.items():
        weighted = asked.weight in table.column_names and is_number(table[asked.weight])
        weight = table[asked.weight].to_numpy() if weighted else None
        found = measure(trained.predictions[role], table[asked.target], weight)
        metrics |= {f"{role}.{name}": value for name, value in found.items()}
    ids = job.score.table.select([asked.id]) if asked.id else None
    return assemble(trained, asked, data, job.score.table, ids=ids, metrics=metrics, seconds=seconds)


def assemble(
    trained: Trained,
    asked: Parameters,
    data: dict[str, Data],
    scored: pa.Table,
    *,
    ids: pa.Table | None = None,
    metrics: Mapping[str, float] | None = None,
    seconds: float | None = None,
) -> tuple[Record, dict[str, bytes]]:
    """`scored` holds the scored rows' features, and `ids` their ids as its one column."""
    predictions = trained.predictions["score"]
    if ids is not None:
        keys = ids.column(0).combine_chunks()
        predictions = dataclasses.replace(predictions, keys=keys, key_name=ids.column_names[0])
    scorer, doubts = _check(trained, scored)
    identity, created = new_identity()
    record = Record(
        experiment=asked.experiment,
        id=identity,
        created=created,
        status="ok",
        seconds=seconds and round(seconds, 3),
        tags=scrubbed(asked.tags),
        engine=trained.engine,
        parameters=asked.shown() if asked.data else {},
        resolved=scrubbed(trained.resolved),
        training=trained.training,
        data=data,
        environment=capture() | trained.environment,
        history=trained.history,
        metrics=dict(metrics or {}),
        importances=trained.importances,
        scorer=scorer,
        notes=trained.notes + doubts,
    )
    stored = {TREES_FILE: write_forest(trained.forest), PREDICTIONS_FILE: write_stored(predictions)}
    return record, trained.files | stored


def _scores_training_rows(job: Job, scored: Fingerprint) -> bool:
    """Whether the scored file is the training file, or holds its very rows in any order."""
    if job.score.location == job.train.location:
        return True
    whole = (job.unsplit or job.train).table
    return len(whole) == scored.rows and fingerprint(whole.select(job.features)).row_set == scored.row_set


def _check(trained: Trained, scored: pa.Table) -> tuple[ScorerCheck | None, list[str]]:
    rows = scored if trained.scored_as is None else trained.scored_as
    try:
        found = check_scorer(trained.forest, rows, trained.without_offset or trained.predictions["score"])
    except KitError as error:
        return None, [f"The kit's scorer could not be checked against {trained.engine}. {error}"]
    return ScorerCheck(found.rows, found.mismatches, found.max_abs), []
