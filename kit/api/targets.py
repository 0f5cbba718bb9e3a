"""Where a report or an export may be written."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from kit import locations
from kit.diff.study import Study
from kit.errors import KitError
from kit.locations import Location
from kit.runs.record import RECORD_FILE

if TYPE_CHECKING:
    from kit.diff.builds.matrix import BuildMatrix


def check_target(target: Location, study: Study | BuildMatrix) -> None:
    """Refuse a place that holds one of the inputs, or that lies in a run."""
    shown, place = locations.without_credentials(target), resolved(target)
    if any(_overlaps(place, resolved(source)) for source in _sources(study)):
        raise KitError(f"{shown} is an input of this comparison, or lies in one: write somewhere else")
    remote = locations.is_url(place)
    folders = [os.fspath(target).rpartition("/")[0]] if remote else map(str, Path(place).parents)
    if any(locations.exists(locations.join(folder, RECORD_FILE)) for folder in folders):
        raise KitError(f"{shown} lies in a run, and a run is never changed: write somewhere else")
    if Path(place).name == RECORD_FILE:
        raise KitError(f"{shown} would make its folder look like a run: choose another name")
    if locations.is_folder(target):
        raise KitError(f"{shown} is a folder: give the name of a file")


def resolved(location: Location) -> str:
    """One spelling for each place."""
    text = locations.without_credentials(location).removeprefix("file://").removeprefix("local://")
    return text.rstrip("/") if locations.is_url(text) else str(Path(text).expanduser().resolve())


def _sources(study: Study | BuildMatrix) -> set[str]:
    given = study.lead_pair.given if isinstance(study, Study) else None
    found = {side.name for side in study.sides if not side.live} | {given.location if given else None}
    found |= {data.location for side in study.sides if side.record for data in side.record.data.values()}
    return {source for source in found if source}


def _overlaps(place: str, source: str) -> bool:
    linked = Path(place).exists() and Path(source).exists() and Path(place).samefile(source)
    return linked or place == source or place.startswith((f"{source}/", source + os.sep))
