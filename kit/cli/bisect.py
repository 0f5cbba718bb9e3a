from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from kit.cli.common import (
    json_option,
    parameter_option,
    print_json,
    print_text,
    stop_on_request,
    store_option,
)
from kit.cli.compare import html_option
from kit.errors import KitError

if TYPE_CHECKING:
    from kit.execute.bisect.bisection import Bisection


@click.command(short_help="Find the release or commit that changes a result.")
@click.argument("words", nargs=-1, metavar="[PARAMS.yaml | FILE.py:FUNCTION] [--packages SPEC...]")
@click.option("--packages", is_flag=True, help="Search the releases that follow, in their order.")
@click.option("--git", metavar="GOOD..BAD", help="Search these commits of your notebook or code.")
@click.option("--until", type=click.Choice(["stable"]), help="Find where repeats begin or cease to agree.")
@click.option("--command", metavar="CMD", help="A shell command as the check, in place of a file.")
@click.option("--seed-env", metavar="NAME", help="The variable that hands the command its seed.")
@click.option("--seeds", metavar="SEEDS", help="Of a check [default: 0:100; 0 for a command with no seed].")
@click.option("--timeout", type=float, metavar="SECONDS", help="The time limit of each seed [default: 60].")
@parameter_option
@html_option
@click.option("--redact", is_flag=True, help="As in compare. Also leaves out commit subjects and errors.")
@store_option
@json_option
def bisect(*, html: str | None, redact: bool, as_json: bool, **options: Any) -> None:
    """Find the first release or commit that changes a training's result, or a check's.

    Exits 0 with an answer, 1 without one, as where the result does not repeat, and 2 if an end will not run.
    """
    from kit.api.compare import compare
    from kit.locations import without_credentials
    from kit.report.privacy import HIDDEN, discreetly
    from kit.text import count

    search, unit = _search(**options)
    stop_on_request()
    with discreetly(redact):
        found = search(report=partial(print_text, err=True))
        comparison = compare(*found.evidence, trace=html is not None)
        skipped = dict.fromkeys(found.skipped, HIDDEN) if redact else found.skipped
        if as_json:
            plain = ("answered", "finding", "last_same", "first_different", "untried")
            document = {name: getattr(found, name) for name in plain} | {"skipped": skipped}
            print_json(document | {f"{unit}s": found.cost, "comparison": comparison.to_dict(redact=redact)})
        else:
            lines = [found.finding, *(f"  {subject}" for subject in found.subjects if not redact)]
            lines += [f"Skipped {candidate}: {reason}" for candidate, reason in skipped.items()]
            lines += [f"{count(found.cost, unit)}.", "", comparison.to_text(redact=redact)]
            print_text("\n".join(lines))
        if html is not None:  # last, so that a bad place does not cost the answer
            comparison.to_html(html, redact=redact)
            if not redact:
                print_text(f"Wrote {without_credentials(html)}", err=True)
    raise click.exceptions.Exit(0 if found.answered else 1)


def _search(
    *,
    words: tuple[str, ...],
    packages: bool,
    git: str | None,
    until: str | None,
    overrides: tuple[tuple[str, str], ...],
    store: str | None,
    **of_check: Any,
) -> tuple[Callable[..., Bisection], str]:
    """The search that the options ask for, and what it counts."""
    of_check = {name: value for name, value in of_check.items() if value is not None}
    is_command = "command" in of_check
    if not (words or is_command):
        raise KitError("give PARAMS.yaml, FILE.py:FUNCTION or --command CMD")
    file, *specs = ("", *words) if is_command else words
    if packages != bool(specs):
        raise KitError("give the releases after --packages, as in --packages xgboost==3.2.0 xgboost==3.3.0")
    if packages == (git is not None):
        raise KitError("bisect needs either --packages SPEC... or --git GOOD..BAD")
    if is_command or re.search(r"\.py(:[\w.]*)?$", file):
        from kit.execute.bisect.checks import bisect_check
        from kit.execute.sweep.request import Request

        if until or overrides:
            raise KitError("--until and -p are for a parameter file, and not for a check")
        if is_command and "seed_env" not in of_check:
            of_check = {"seed_env": "REPROKIT_SEED", "seeds": "0"} | of_check
        request = Request(target=file or None, store=store, **of_check)
        return partial(bisect_check, request, packages=specs, span=git), "sweep"
    if of_check:
        raise KitError("--seeds, --seed-env and --timeout are for a check: FILE.py:FUNCTION or --command")
    from kit.execute.bisect.trainings import bisect_training

    return partial(
        bisect_training,
        file,
        packages=specs,
        span=git,
        until_stable=until == "stable",
        overrides=dict(overrides),
        store=store,
    ), "training"
