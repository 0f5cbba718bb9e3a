"""Check every file of every run against its checksum."""

from __future__ import annotations

from kit import locations
from kit.errors import KitError
from kit.runs.run import Run
from kit.runs.store import find_run_folders


def verify_runs(location: locations.Location) -> dict[str, list[str]]:
    """For each run's path, what is wrong with it."""
    folders = find_run_folders(location)
    if not folders:
        raise KitError(f"{locations.without_credentials(location)} holds no run")
    return {locations.without_credentials(folder): _problems(folder) for folder in folders}


def _problems(folder: str) -> list[str]:
    try:
        run = Run.open(folder)
    except KitError as error:
        return [str(error)]
    problems = []
    for name in run.record.files:
        try:
            run.read(name)
        except KitError as error:
            problems.append(str(error))
    return problems
