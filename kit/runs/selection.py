"""Choosing runs: by experiment, by a suffix such as `@latest`, and by `--where`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import msgspec

from kit import locations
from kit.errors import KitError
from kit.runs.record import Record
from kit.runs.run import Run
from kit.runs.store import default_store, find_runs
from kit.runs.survey import survey
from kit.text import count, listed

_PLACES = {"latest": 1, "previous": 2, "latest-batch": 1, "previous-batch": 2}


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
    folder: str, *, place: str | None = None, where: Mapping[str, object] | None = None
) -> list[Run]:
    """The runs of one experiment."""
    shown = locations.without_credentials(folder)
    runs = find_runs(folder)
    if not runs:
        raise KitError(f"{shown} holds no run: a folder without run.json is none")
    experiments = sorted({run.record.experiment for run in runs})
    if len({run.location.rpartition("/")[0] for run in runs}) > 1 and len(experiments) > 1:
        raise KitError(f"{shown} holds several experiments ({listed(experiments)}): name one of them")
    runs = filter_runs(runs, where or {})
    if not runs:
        raise KitError(f"no run in {shown} meets {listed(f'{k}={v}' for k, v in (where or {}).items())}")
    if place is None:
        return runs
    unit = "batch" if place.endswith("-batch") else "run"
    choices: dict[str, list[Run]] = {}
    for run in runs:
        choices.setdefault((unit == "batch" and run.record.batch) or run.location, []).append(run)
    if len(choices) < _PLACES[place]:
        raise KitError(f"{shown} has no @{place}: it holds {count(len(choices), f'such {unit}')}")
    return list(choices.values())[-_PLACES[place]]


def filter_runs(runs: list[Run], where: Mapping[str, object]) -> list[Run]:
    if not where or not runs:
        return runs
    known = [(run, _attributes(run.record)) for run in runs]
    for key in where:
        if not any(key in attributes for _, attributes in known):
            raise KitError(f"no run has a tag, parameter or fact called {key!r}")
    return [
        run
        for run, attributes in known
        if all(key in attributes and _reads_as(attributes[key], str(value)) for key, value in where.items())
    ]


def _attributes(record: Record) -> dict[str, Any]:
    """Later sources win: what really happened over what was asked for, and the user's tags over all."""
    params = record.parameters.get("params") or {}
    return (
        (record.resolved or {})
        | record.environment
        | {"host": record.environment.get("host.name")}
        | record.parameters
        | {f"params.{name}": value for name, value in params.items()}
        | {
            name: value
            for name, value in msgspec.structs.asdict(record.training).items()
            if value is not None
        }
        | {
            name: getattr(record, name)
            for name in ("experiment", "id", "status", "engine", "batch", "repeat")
        }
        | record.cell
        | record.tags
    )


def _reads_as(value: Any, text: str) -> bool:
    if isinstance(value, bool):
        return str(value).lower() == text.lower()
    try:
        return float(text) == value if isinstance(value, float) else str(value) == text
    except ValueError:
        return False
