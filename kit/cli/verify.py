from __future__ import annotations

import click

from kit.cli.common import json_option, print_json, print_text, store_option


@click.command()
@click.argument("location", metavar="RUN_OR_STORE")
@store_option
@json_option
def verify(location: str, store: str | None, as_json: bool) -> None:
    """Check stored files against their checksums. Exits 1 if any is damaged."""
    from kit.runs.selection import locate
    from kit.runs.verify import verify_runs
    from kit.text import count

    checked = verify_runs(locate(location, store=store)[0])
    damaged = [problem for problems in checked.values() for problem in problems]
    if as_json:
        runs = [{"path": path, "damaged": problems} for path, problems in checked.items()]
        print_json({"ok": not damaged, "runs": runs})
    else:
        whole = sum(not problems for problems in checked.values())
        print_text("\n".join([*damaged, f"{whole} of {count(len(checked), 'run')} whole."]))
    raise click.exceptions.Exit(1 if damaged else 0)
