from __future__ import annotations

from functools import partial
from typing import Any

import click

from kit.cli.common import json_option, print_json, print_text, stop_on_request, store_option, tag_option


@click.command()
@click.argument("target", metavar="[FILE.py:FUNCTION]", required=False)
@click.option("--command", metavar="CMD", help="A shell command to run in place of a function.")
@click.option("--seed-env", metavar="NAME", help="The variable that hands the command its seed.")
@click.option("--seeds", metavar="SEEDS", help="0:1000 (without its end), 7, or 3,5,10:20 [default: 0:100].")
@click.option("--timeout", type=float, metavar="SECONDS", help="The time limit of each seed [default: 60].")
@click.option("--failure-rate", type=float, metavar="SHARE", help="Find the tolerance for this rate.")
@click.option("--replays", type=int, metavar="N", help="Fresh processes for each replayed seed [default: 3].")
@click.option("--folder", metavar="DIR", help="Where trials start, and FILE is looked for.")
@click.option("--packages", metavar="SPECS", help="Run with these releases, such as 'numpy==2.1.3'.")
@click.option("--name", help="The check's name in comparisons [default: FILE.py:FUNCTION, or the command].")
@click.option("--experiment", metavar="NAME", help="Where the run belongs [default: sweep-FILE].")
@tag_option
@store_option
@click.option("--no-store", is_flag=True, help="Store no run.")
@click.option("--resume", is_flag=True, help="Go on from the same sweep, where it was interrupted.")
@click.option("--jobs", "-j", type=int, metavar="N", help="Seeds at once, here or on each worker.")
@click.option("--scheduler", metavar="URL", help="Use Dask workers: an address, or a scheduler file.")
@json_option
@click.pass_context
def sweep(ctx: click.Context, /, no_store: bool, as_json: bool, **options: Any) -> None:
    """Run a function or a command under many seeds.

    Exits 0 only if every seed passed.
    """
    from kit.execute.sweep.request import Request
    from kit.execute.sweep.sweeping import run_sweep

    stop_on_request()
    request = Request(
        stored=not no_store, **{key: value for key, value in options.items() if value is not None}
    )
    try:
        result = run_sweep(request, say=partial(print_text, err=True))
    except KeyboardInterrupt:
        print_text("Interrupted. The same command with --resume goes on from here.", err=True)
        raise
    if as_json:
        print_json(result)
    else:
        print_text(str(result))
    ctx.exit(0 if result else 1)
