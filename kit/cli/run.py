from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kit.cli.common import (
    json_option,
    parameter_option,
    print_json,
    print_text,
    stop_on_request,
    store_option,
    tag_option,
)
from kit.errors import KitError

if TYPE_CHECKING:
    from kit.execute.experiment import Progress


@click.command()
@click.argument("file", metavar="PARAMS.yaml")
@parameter_option
@tag_option
@store_option
@click.option("--timeout", type=float, metavar="SECONDS", help="The time limit of each run.")
@json_option
def run(
    file: str,
    overrides: tuple[tuple[str, str], ...],
    tags: dict[str, str],
    store: str | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Train through a notebook, once for each matrix cell and repeat.

    Exits 2 if any run failed, after finishing the others.
    """
    from kit.execute.experiment import run_experiment

    unsent = []

    def show(progress: Progress) -> None:
        place, ended = f"[{progress.number}/{progress.total}]", progress.run
        if ended is None:
            print_text(f"{place} {progress.label} ...", err=True)
            return
        record = ended.record
        kept = "" if record.status == "ok" else f", stored as {ended.path}"
        print_text(f"{place} {record.status} after {record.seconds:.1f} s{kept}", err=True)
        for line in filter(None, [record.error, *record.notes, progress.unsent]):
            print_text(f"    {line}", err=True)
        if progress.unsent:
            unsent.append(ended)

    stop_on_request()
    runs = run_experiment(
        file, overrides=dict(overrides), tags=tags, store=store, timeout=timeout, progress=show
    )
    if as_json:
        facts = ("status", "error", "experiment", "cell", "repeat")
        print_json(
            {"runs": [{"path": run.path} | {key: getattr(run.record, key) for key in facts} for run in runs]}
        )
    else:
        for run in runs:
            print_text(f"{run.record.status:<7} {run.path}")
    if failed := [run for run in runs if run.record.status != "ok"]:
        reason = str(failed[0].record.error).partition("\n")[0].removesuffix(", at:")
        raise KitError(f"{len(failed)} of {len(runs)} runs did not finish. The first: {reason}")
    if unsent:
        raise KitError(
            f"{len(unsent)} of {len(runs)} runs are not in the store. The first is at {unsent[0].path}"
        )
