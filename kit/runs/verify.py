"""Check every file of every run against its checksum."""

from __future__ import annotations

from kit import locations
from kit.errors import KitError
from kit.runs.run import Run
from kit.runs.survey import Survey, survey


def verify_runs(location: locations.Location) -> dict[str, list[str]]:
    """For each run's path, what is wrong with it."""
    found = survey_some(location)
    unreadable = {path: [problem] for path, problem in found.unreadable.items()}
    return {run.path: problems(run) for run in found.runs} | unreadable


def survey_some(location: locations.Location) -> Survey:
    found = survey(location)
    if not (found.runs or found.unreadable):
        raise KitError(
            f"{locations.without_credentials(location)} holds no run: "
            "that takes a folder with a run.json, or a whole zip of one"
        )
    return found


def problems(run: Run) -> list[str]:
    found = []
    for name in run.record.files:
        try:
            run.read(name)
        except KitError as error:
            found.append(str(error))
    return found
