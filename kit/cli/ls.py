from __future__ import annotations

import click

from kit.cli.common import json_option, print_json, print_text, store_option, where_option


@click.command(short_help="List a store's experiments and runs.")
@click.argument("location", metavar="[STORE_OR_EXPERIMENT]", required=False)
@store_option
@where_option
@json_option
def ls(location: str | None, store: str | None, where: dict[str, str], as_json: bool) -> None:
    """List the experiments and runs in a store, or the runs of one experiment."""
    from kit import locations
    from kit.report.listing import run_entry, run_listing
    from kit.runs.selection import filter_runs, locate, select_runs
    from kit.runs.store import default_store
    from kit.runs.survey import Survey, survey

    folder, place = locate(location, store=store) if location else (default_store(store), None)
    if place:
        found = Survey(select_runs(folder, place=place, where=where).runs)
    else:  # only the default store may be missing
        found = survey(folder) if location or store or locations.exists(folder) else Survey()
        found.runs = filter_runs(found.runs, where)
    if as_json:
        unreadable = [{"path": path, "error": problem} for path, problem in found.unreadable.items()]
        print_json({"runs": [run_entry(run) for run in found.runs], "unreadable": unreadable})
    else:
        print_text(run_listing(found.runs) or f"No runs in {locations.without_credentials(folder)}.")
    for problem in found.unreadable.values():
        print_text(f"Not listed: {problem}", err=True)
