from __future__ import annotations

import click

from kit.cli.common import json_option, print_json, print_text, store_option


@click.command()
@click.argument("sources", metavar="RUN_OR_ZIP...", nargs=-1, required=True)
@store_option
@json_option
def add(sources: tuple[str, ...], store: str | None, as_json: bool) -> None:
    """Verify runs, and copy them into a store. Adding a run twice changes nothing."""
    from kit.runs.adding import add_runs
    from kit.runs.store import default_store

    added = add_runs(sources, default_store(store))
    if as_json:
        print_json({"runs": [{"path": r.path, "status": r.record.status, "added": new} for r, new in added]})
    else:
        print_text("\n".join(f"{'added' if new else 'already there'} {run.path}" for run, new in added))
