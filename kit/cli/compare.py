from __future__ import annotations

from typing import Any

import click

from kit.cli.common import json_option, print_json, print_text, store_option, where_option


@click.command()
@click.argument("things", nargs=-1, required=True, metavar="A [B]...")
@click.option("--data", metavar="FILE", help="Rows to score and trace.")
@click.option("--key", metavar="COLUMN", help="Match rows by this column, not by position.")
@click.option("--tol", type=float, default=1e-6, show_default=True, help="How far apart is still `close`.")
@click.option("--trace", is_flag=True, help="Find the first tree that changes each of the worst rows.")
@click.option(
    "--redact", is_flag=True, help="Leave out thresholds, category names, ids, predictions, paths, hosts."
)
@where_option
@store_option
@click.option(
    "--expect", type=click.IntRange(min=2), metavar="N", help="Stop unless exactly N runs are selected."
)
@click.option(
    "--accept", multiple=True, type=click.Choice(["close", "partial"]), help="Exit 0 for these too."
)
@click.option(
    "--max-flips", type=float, metavar="SHARE", help="Exit 0 if at most this share of labels flips."
)
@click.option(
    "--max-metric-change", type=float, metavar="X", help="Exit 0 if no held-out metric moves further."
)
@json_option
def compare(
    things: tuple[str, ...],
    *,
    redact: bool,
    accept: tuple[str, ...],
    max_flips: float | None,
    max_metric_change: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare runs, model files or prediction files.

    Each of A, B... is a file, a run, an experiment (all its runs), EXPERIMENT@latest or EXPERIMENT@previous.
    Exits 0 if they are identical, 1 if not, and 2 if there is no verdict.
    """
    from kit.api.compare import compare
    from kit.diff.gate import Gate

    gate = Gate(accept=accept, max_flips=max_flips, max_metric_change=max_metric_change)
    comparison = compare(*things, **options)
    objection = gate.objection(comparison.study)
    if as_json:
        print_json(comparison.to_dict(redact=redact) | {"passed": objection is None})
    else:
        print_text(comparison.to_text(redact=redact))
        if objection and (gate != Gate(accept=()) or comparison.verdict == "identical"):
            print_text(f"\nNot accepted: {objection}.")
    raise click.exceptions.Exit(0 if objection is None else 1)
