from __future__ import annotations

import click

from kit.cli.common import json_option, print_json, print_text, where_option


@click.command()
@click.argument("store", required=False)
@where_option
@json_option
def ls(store: str | None, where: dict[str, str], as_json: bool) -> None:
    """List the experiments and runs in a store, or the runs of one experiment."""
    from kit import locations
    from kit.report.listing import run_entry, run_listing
    from kit.runs.selection import filter_runs, locate
    from kit.runs.store import default_store, find_runs

    folder = locate(store)[0] if store else default_store()
    runs = filter_runs(find_runs(folder) if store or locations.exists(folder) else [], where)
    if as_json:
        print_json({"runs": [run_entry(run) for run in runs]})
    else:
        print_text(run_listing(runs) or f"No runs in {locations.without_credentials(folder)}.")
