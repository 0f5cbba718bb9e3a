from __future__ import annotations

from functools import partial
from typing import Any

import click

from kit.cli.common import parameter_option, print_text, stop_on_request
from kit.cli.compare import comparison_options, judge


@click.command(short_help="Train afresh, and compare with a baseline.")
@click.argument("file", metavar="PARAMS.yaml")
@click.argument("baseline")
@parameter_option
@comparison_options
def gate(file: str, baseline: str, overrides: tuple[tuple[str, str], ...], **options: Any) -> None:
    """Train afresh, and fail unless the result is that of a stored baseline.

    BASELINE is a run, EXPERIMENT@latest or an experiment; --where selects among its runs. The fresh runs go
    to EXPERIMENT-gate. Exits 0 if they pass, 1 with the diagnosis if not, and 2 if there is no verdict.
    """
    from kit.api.assertions import compare_fresh

    def started(label: str) -> None:
        print_text("Training ..." if options["redact"] else label, err=True)

    stop_on_request()
    judge(partial(compare_fresh, [file], [baseline], overrides=dict(overrides), started=started), **options)
