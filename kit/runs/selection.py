"""Choosing runs: by experiment, by a suffix such as `@latest`, and by `--where`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import msgspec

from kit import locations
from kit.errors import KitError
from kit.runs.record import Record
from kit.runs.run import Run
from kit.runs.store import default_store, find_runs
from kit.runs.survey import survey
from kit.text import listed

_PLACES = {"latest": 1, "previous": 2}  # counted from the newest batch
_OWN_FIELDS = ("experiment", "id", "status", "engine", "batch", "repeat")


class Selection(NamedTuple):
    runs: list[Run]
    lacking: list[str]  # what the user would take to be among them, and is not


def locate(
    selector: locations.Location, *, store: locations.Location | None = None
) -> tuple[str, str | None]:
    """The path that a selector names, as it stands or else within the store, and its `@` suffix."""
    text = os.fspath(selector)
    folder, _, place = text.rpartition("@")
    if place not in _PLACES or not folder:
        folder, place = text, ""
    if locations.is_url(folder) or os.path.isabs(folder):  # noqa: PTH117
        return folder, place or None
    in_store = locations.join(default_store(store), folder)
    if not locations.exists(folder):
        if not locations.exists(in_store):
            shown = locations.without_credentials(default_store(store))
            raise KitError(f"{text} is no file or folder, and no experiment in the store {shown}")
        return in_store, place or None
    is_bare = isinstance(selector, str) and not folder.startswith((".", "~")) and os.sep not in folder
    # A store that is only the default is not asked about each local file.
    if is_bare and (store or locations.is_folder(folder)):
        folder = _one_of(folder, in_store)
    return folder, place or None


def _one_of(local: str, in_store: str) -> str:
    """A name that exists here may be an experiment too. A folder with no run and no model gives way."""
    if os.path.realpath(local) == os.path.realpath(in_store) or not locations.is_folder(in_store):
        return local
    if locations.is_folder(local) and not locations.exists(locations.join(local, "model.ini")):
        found = survey(local)
        if not (found.runs or found.unreadable):
            return in_store
    raise KitError(
        f"{local} is both here and an experiment in the store: "
        f"write ./{local} or {locations.without_credentials(in_store)}"
    )


def select_runs(
    folder: str, *, place: str | None = None, where: Mapping[str, object] | None = None, two: bool = False
) -> Selection:
    """The runs of one experiment or, with `place`, of one of its batches.

    `two` says that @previous is set against @latest. With only one batch, they are its last two runs.
    """
    shown, where = locations.without_credentials(folder), where or {}
    runs = find_runs(folder)
    if not runs:
        raise KitError(f"{shown} holds no run: a folder without run.json is none")
    experiments = sorted({run.record.experiment for run in runs})
    if len(experiments) > 1 and len({run.location.rpartition("/")[0] for run in runs}) > 1:
        raise KitError(f"{shown} holds several experiments ({listed(experiments)}): name one of them")
    chosen, lacking = filter_runs(runs, where), []
    if place and chosen:
        # The status does not choose the batch, or a night on which all failed would be passed over.
        candidates = filter_runs(runs, {key: value for key, value in where.items() if key != "status"})
        unit = _batch if not two or len(set(map(_batch, candidates))) > 1 else _identity
        units = list(dict.fromkeys(map(unit, candidates)))
        if len(units) < _PLACES[place]:
            raise KitError(f"{shown} has no @{place}: nothing was run before its newest batch")
        if unit is _identity:
            lacking.append(
                "an earlier batch: there is only one, so @previous and @latest are its last two runs"
            )
        chosen = [run for run in chosen if unit(run) == units[-_PLACES[place]]]
        shown += f"@{place}"
    if not chosen:
        raise KitError(f"no run in {shown} meets {listed(f'{key}={value}' for key, value in where.items())}")
    return Selection(chosen, [*lacking, *_short_batches(chosen, runs)])


def _short_batches(chosen: list[Run], stored: list[Run]) -> Iterator[str]:
    """A command that is killed leaves no failed run to show for the cells that it had yet to finish."""
    present = Counter(map(_batch, stored))
    for batch, size in {_batch(run): run.record.batch_size for run in chosen}.items():
        if size and present[batch] < size:
            yield (
                f"{size - present[batch]:,} of the {size:,} runs of the batch {batch}: "
                "it was cut short, is still running, or is here only in part"
            )


def _batch(run: Run) -> str:
    """The runs of one `reprokit run` count as one: its last two cells say nothing of the night before."""
    return run.record.batch or run.record.id


def _identity(run: Run) -> str:
    return run.record.id


def filter_runs(runs: list[Run], where: Mapping[str, object]) -> list[Run]:
    """A run that failed before a fact was recorded may be one of those meant, so it stays."""
    if not where or not runs:
        return runs
    known = [_attributes(run.record) for run in runs]
    for key in where:
        if not any(key in attributes for attributes in known):
            raise KitError(f"no run has a tag, parameter or fact called {key!r}")
    facts = {key for run in runs for key in _found(run.record)}

    def meets(run: Run, attributes: Mapping[str, Any], key: str) -> bool:
        if attributes.get(key) is None and key in facts and run.record.status != "ok":
            return True
        return key in attributes and _reads_as(attributes[key], str(where[key]))

    return [run for run, each in zip(runs, known, strict=True) if all(meets(run, each, key) for key in where)]


def _found(record: Record) -> dict[str, Any]:
    """What a run learns as it goes, as against what it is told."""
    host = {"host": record.environment.get("host.name")}
    return (record.resolved or {}) | record.environment | host | _training(record)


def _training(record: Record) -> dict[str, Any]:
    return {
        name: value for name, value in msgspec.structs.asdict(record.training).items() if value is not None
    }


def _attributes(record: Record) -> dict[str, Any]:
    """Later sources win: what really happened over what was asked for, and the user's tags over all."""
    params = record.parameters.get("params") or {}
    return (
        params
        | _found(record)
        | record.parameters
        | {f"params.{name}": value for name, value in params.items()}
        | _training(record)
        | {name: getattr(record, name) for name in _OWN_FIELDS}
        | record.cell
        | record.tags
    )


def _reads_as(value: Any, text: str) -> bool:
    """1 and 1.0 are one number, but the texts 1.1 and 1.10 are two versions."""
    if isinstance(value, bool):
        return str(value).lower() == text.lower()
    try:
        return Decimal(str(value)) == Decimal(text) if isinstance(value, int | float) else str(value) == text
    except InvalidOperation:
        return False
