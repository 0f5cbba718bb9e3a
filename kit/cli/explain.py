from __future__ import annotations

import sys

import click

from kit.cli.common import json_option, print_json, print_text, store_option


@click.command(short_help="Retrain to prove why two runs differ.")
@click.argument("a")
@click.argument("b")
@click.option(
    "--yes", is_flag=True, help="Execute the notebooks and install the packages that the runs name."
)
@store_option
@json_option
def explain(a: str, b: str, yes: bool, store: str | None, as_json: bool) -> None:
    """Retrain here, changing factors, to prove which ones make two runs differ.

    Exits 0 with an answer, and 1 where a control run on another machine is needed first.
    """
    from kit.api.explain import explain

    found = explain(
        a, b, yes=yes or (lambda: sys.stdin.isatty() and click.confirm("Go on?", err=True)), store=store
    )
    if as_json:
        print_json(found)
    else:
        print_text(repr(found))
    raise click.exceptions.Exit(0 if found.answered else 1)
