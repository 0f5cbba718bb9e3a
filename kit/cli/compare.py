from __future__ import annotations

import atexit
import gc
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from kit.cli.common import json_option, print_json, print_text, store_option, where_option
from kit.errors import KitError

if TYPE_CHECKING:
    from kit.api.builds import CheckComparison
    from kit.api.comparison import Comparison

_FILES = ("export_rows", "export_nodes", "markdown", "html")


html_option = click.option("--html", metavar="FILE", help="Write the report: one file that works offline.")
_OPTIONS = (
    click.option("--data", metavar="FILE", help="Rows to score and trace."),
    click.option("--key", metavar="COLUMN", help="Match rows by this column, not by position."),
    click.option(
        "--exclude", multiple=True, metavar="COLUMN", help="Leave this column of --data out. Repeatable."
    ),
    click.option(
        "--tol", type=float, default=1e-6, show_default=True, help="How far apart is still `close`."
    ),
    click.option("--trace", is_flag=True, help="Find the first tree that changes each of the worst rows."),
    html_option,
    click.option("--markdown", metavar="FILE", help="Write a summary for a pull request."),
    click.option("--export-rows", metavar="FILE", help="Write every differing row, as .csv or .parquet."),
    click.option("--export-nodes", metavar="FILE", help="Write every differing node, as .csv or .parquet."),
    click.option("--show-features", is_flag=True, help="Put the listed rows' feature values in the report."),
    click.option(
        "--redact", is_flag=True, help="Leave out thresholds, category names, ids, predictions, paths, hosts."
    ),
    where_option,
    store_option,
    click.option(
        "--expect", type=click.IntRange(min=2), metavar="N", help="Stop unless exactly N runs are selected."
    ),
    click.option(
        "--accept", multiple=True, type=click.Choice(["close", "partial"]), help="Exit 0 for these too."
    ),
    click.option(
        "--max-flips", type=float, metavar="SHARE", help="Exit 0 if at most this share of labels flips."
    ),
    click.option(
        "--max-metric-change", type=float, metavar="X", help="Exit 0 if no held-out metric moves further."
    ),
    json_option,
)


def comparison_options(command: Any) -> Any:
    """The options that `judge` takes."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("things", nargs=-1, required=True, metavar="A [B]...")
@comparison_options
def compare(things: tuple[str, ...], **options: Any) -> None:
    """Compare runs, model files or prediction files.

    Each of A, B... is a file, a run, an experiment (all its runs), EXPERIMENT@latest or EXPERIMENT@previous.
    Those two name all the runs of one `reprokit run`, or one run that was recorded by itself.
    Exits 0 if they are identical, 1 if not, and 2 if there is no verdict. Runs of checks give a build
    matrix, which exits 0 only if every check also ran and passed everywhere.
    """
    # The process is short and makes few cycles. Looking for them would take a tenth of its time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from kit.api.compare import compare

    judge(partial(compare, *things), **options)


def judge(
    compared: Callable[..., Comparison | CheckComparison],
    *,
    trace: bool,
    show_features: bool,
    redact: bool,
    accept: tuple[str, ...],
    max_flips: float | None,
    max_metric_change: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Check the options, make the comparison, write and print it, and exit as its verdict asks."""
    from kit.diff.gate import Gate
    from kit.report.privacy import discreetly

    gate = Gate(accept=accept, max_flips=max_flips, max_metric_change=max_metric_change)
    files = {name: path for name in _FILES if (path := options.pop(name)) is not None}
    if show_features and (redact or "html" not in files):
        raise KitError("--show-features needs --html, and cannot go with --redact")
    with discreetly(redact):
        _check_files(files)
        comparison = compared(trace=trace or "html" in files, **options)
        objection = comparison.objection(gate)
        _write_files(comparison, files, redact=redact, show_features=show_features)
        if as_json:
            print_json(comparison.to_dict(redact=redact) | {"passed": objection is None})
        else:
            print_text(comparison.to_text(redact=redact))
            if objection and (gate != Gate() or comparison.verdict == "identical"):
                print_text(f"\nNot accepted: {objection}.")
    raise click.exceptions.Exit(0 if objection is None else 1)


def _check_files(files: dict[str, str]) -> None:
    from kit.api.targets import resolved
    from kit.report.export import table_format

    if len(set(map(resolved, files.values()))) < len(files):
        raise KitError("two outputs would go to one file: give each its own")
    for name in files.keys() & {"export_rows", "export_nodes"}:
        table_format(files[name])


def _write_files(
    comparison: Comparison | CheckComparison, files: dict[str, str], *, redact: bool, show_features: bool
) -> None:
    from kit.api.targets import check_target
    from kit.locations import without_credentials, write_bytes

    for path in files.values():
        check_target(path, comparison.study)
    comparison.check_exports(files)
    for name, path in files.items():
        if name == "html":
            comparison.to_html(path, redact=redact, show_features=show_features)
        elif name == "markdown":
            write_bytes(path, comparison.to_markdown(redact=redact).encode())
        else:
            getattr(comparison, name)(path, redact=redact)
        if not redact:
            print_text(f"Wrote {without_credentials(path)}", err=True)
