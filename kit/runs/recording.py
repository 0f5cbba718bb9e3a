"""Store test results that were made elsewhere."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kit.errors import KitError
from kit.locations import Location
from kit.runs.checks import read_date, write_checks
from kit.runs.junit import read_junit
from kit.runs.record import CHECKS_FILE, Record
from kit.runs.run import Run
from kit.runs.store import check_experiment_name, default_store, new_identity, write_run


def record_junit(
    files: Sequence[Location], *, experiment: str, tags: Mapping[str, str], store: Location | None = None
) -> Run:
    """One run for all the files. This machine may not have run the tests, so nothing of it is recorded."""
    check_experiment_name(experiment)
    if "date" in tags and read_date(tags["date"]) is None:
        raise KitError(f"the date {tags['date']!r} is not of the form 2024-05-31 or 2024-05-31T22:00Z")
    report = read_junit(*files)
    environment = {"host.name": report.host, "tests.started": report.started and report.started.isoformat()}
    name, created = new_identity()
    record = Record(
        kind="check",
        experiment=experiment,
        id=name,
        created=created,
        status="ok",
        tags=dict(tags),
        environment=environment,
    )
    return write_run(default_store(store), record, {CHECKS_FILE: write_checks(report.results)})
