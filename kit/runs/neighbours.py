"""The runs that lie beside a run. They only add to an answer, so a damaged one must not cost it."""

from __future__ import annotations

from kit.errors import KitError
from kit.runs.run import Run
from kit.runs.survey import survey
from kit.runs.zipped import ZippedRun


def experiment_folder(run: Run) -> str | None:
    """None for a run that was copied out of its store, or that lies in a zip."""
    if isinstance(run, ZippedRun):
        return None
    folder = run.location.rpartition("/")[0]
    return folder if folder.rpartition("/")[2] == run.record.experiment else None


def readable_runs(folder: str) -> list[Run]:
    try:
        return survey(folder).runs
    except KitError:
        return []
