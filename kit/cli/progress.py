"""How commands that train show their progress."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kit.cli.common import print_text

if TYPE_CHECKING:
    from kit.execute.experiment import Progress


def show_progress(progress: Progress) -> None:
    place, run = f"[{progress.number}/{progress.total}]", progress.run
    if run is None:
        print_text(f"{place} {progress.label} ...", err=True)
    elif progress.resumed:
        print_text(f"{place} {progress.label}: done already in the batch {run.record.batch}", err=True)
    else:
        record = run.record
        took = "" if record.seconds is None else f" after {record.seconds:.1f} s"
        kept = "" if record.status == "ok" else f", stored as {run.path}"
        print_text(f"{place} {record.status}{took}{kept}", err=True)
        for line in filter(None, [record.error, *record.remarks, progress.unsent]):
            print_text(f"    {line}", err=True)
