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
from kit.cli.progress import show_progress
from kit.errors import KitError

if TYPE_CHECKING:
    from kit.execute.experiment import Progress


@click.command()
@click.argument("file", metavar="PARAMS.yaml")
@parameter_option
@tag_option
@store_option
@click.option("--timeout", type=float, metavar="SECONDS", help="The time limit of each run.")
@click.option("--resume", is_flag=True, help="Do only the runs that the last such batch lacks.")
@click.option("--jobs", "-j", type=int, default=1, metavar="N", help="Runs at once, here or on each worker.")
@click.option("--scheduler", metavar="URL", help="Train on Dask workers: an address, or a scheduler file.")
@click.option("--each-worker", is_flag=True, help="Run the whole matrix on every worker.")
@json_option
def run(
    file: str,
    overrides: tuple[tuple[str, str], ...],
    tags: dict[str, str],
    store: str | None,
    timeout: float | None,
    resume: bool,
    jobs: int,
    scheduler: str | None,
    each_worker: bool,
    as_json: bool,
) -> None:
    """Train through a notebook, once for each matrix cell and repeat.

    Exits 2 if any run failed, after finishing the others.
    """
    from kit.execute.experiment import run_experiment
    from kit.report.listing import run_entry

    unsent = []

    def show(progress: Progress) -> None:
        show_progress(progress)
        if progress.unsent:
            unsent.append(progress.unsent)

    stop_on_request()
    runs = run_experiment(
        file,
        overrides=dict(overrides),
        tags=tags,
        store=store,
        timeout=timeout,
        jobs=jobs,
        scheduler=scheduler,
        each_worker=each_worker,
        resume=resume,
        progress=show,
    )
    if as_json:
        print_json({"runs": [run_entry(run) for run in runs]})
    else:
        for run in runs:
            print_text(f"{run.record.status:<7} {run.path}")
    troubles = []
    if failed := [run for run in runs if run.record.status != "ok"]:
        reason = failed[0].record.reason
        troubles.append(f"{len(failed)} of {len(runs)} runs did not finish. The first: {reason}")
    if unsent:
        troubles.append(f"{len(unsent)} of {len(runs)} runs are not in the store. The first: {unsent[0]}")
    if troubles:
        raise KitError("\n".join(troubles))
