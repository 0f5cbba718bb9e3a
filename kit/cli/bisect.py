from __future__ import annotations

import re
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
    from kit.execute.sweep.request import Request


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
@store_option
@json_option
def bisect(
    words: tuple[str, ...],
    *,
    packages: bool,
    git: str | None,
    until: str | None,
    overrides: tuple[tuple[str, str], ...],
    html: str | None,
    store: str | None,
    as_json: bool,
    **of_check: Any,
) -> None:
    """Find the first release or commit that changes a training's result, or a check's.

    Exits 0 with an answer, 1 if the result does not repeat, and 2 if an end will not run.
    """
    from kit.api.compare import compare
    from kit.execute.bisect.bisection import bisect
    from kit.locations import without_credentials
    from kit.text import count

    of_check = {name: value for name, value in of_check.items() if value is not None}
    if not words and "command" not in of_check:
        raise KitError("give PARAMS.yaml, FILE.py:FUNCTION or --command CMD")
    file, *specs = ("", *words) if "command" in of_check else words
    if packages != bool(specs):
        raise KitError("give the releases after --packages, as in --packages xgboost==3.2.0 xgboost==3.3.0")
    stop_on_request()
    say = partial(print_text, err=True)
    if "command" in of_check or re.search(r"\.py(:[\w.]*)?$", file):
        from kit.execute.bisect.checks import bisect_check

        if until or overrides:
            raise KitError("--until and -p are for a parameter file, and not for a check")
        unit = "sweep"
        found = bisect_check(_request(file, store, of_check), packages=specs, span=git, report=say)
    elif of_check:
        raise KitError("--seeds, --seed-env and --timeout are for a check: FILE.py:FUNCTION or --command")
    else:
        unit = "training"
        found = bisect(
            file,
            packages=specs,
            git=git,
            until_stable=until == "stable",
            overrides=dict(overrides),
            store=store,
            report=say,
        )
    comparison = compare(*found.evidence, trace=html is not None)
    if as_json:
        facts = ("answered", "finding", "last_same", "first_different", "untried", "skipped")
        print_json(
            {name: getattr(found, name) for name in facts}
            | {f"{unit}s": found.trainings, "comparison": comparison.to_dict()}
        )
    else:
        skipped = [f"Skipped {candidate}: {reason}" for candidate, reason in found.skipped.items()]
        lines = [found.finding, *skipped, f"{count(found.trainings, unit)}.", "", comparison.to_text()]
        print_text("\n".join(lines))
    if html is not None:  # last, so that a bad place does not cost the answer
        comparison.to_html(html)
        say(f"Wrote {without_credentials(html)}")
    raise click.exceptions.Exit(0 if found.answered else 1)


def _request(file: str, store: str | None, given: dict[str, Any]) -> Request:
    from kit.execute.sweep.request import Request

    unseeded = "command" in given and "seed_env" not in given
    defaults: dict[str, Any] = {"seed_env": "REPROKIT_SEED", "seeds": "0"} if unseeded else {}
    return Request(target=file or None, store=store, **(defaults | given))
