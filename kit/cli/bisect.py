from __future__ import annotations

from functools import partial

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


@click.command()
@click.argument("file", metavar="PARAMS.yaml")
@click.argument("specs", nargs=-1, metavar="[--packages SPEC...]")
@click.option("--packages", is_flag=True, help="Search the releases that follow, in their order.")
@click.option("--git", metavar="GOOD..BAD", help="Search these commits of your notebook or code.")
@click.option("--until", type=click.Choice(["stable"]), help="Find where repeats begin or cease to agree.")
@parameter_option
@html_option
@store_option
@json_option
def bisect(
    file: str,
    specs: tuple[str, ...],
    *,
    packages: bool,
    git: str | None,
    until: str | None,
    overrides: tuple[tuple[str, str], ...],
    html: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Find the first release or commit that changes the result.

    Exits 0 with an answer, 1 if the training does not repeat, and 2 if an end will not run.
    """
    from kit.api.compare import compare
    from kit.execute.bisect.bisection import bisect
    from kit.locations import without_credentials
    from kit.text import count

    if packages != bool(specs):
        raise KitError("give the releases after --packages, as in --packages xgboost==3.2.0 xgboost==3.3.0")
    stop_on_request()
    say = partial(print_text, err=True)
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
        facts = ("answered", "finding", "last_same", "first_different", "untried", "skipped", "trainings")
        print_json({name: getattr(found, name) for name in facts} | {"comparison": comparison.to_dict()})
    else:
        skipped = [f"Skipped {candidate}: {reason}" for candidate, reason in found.skipped.items()]
        lines = [found.finding, *skipped, f"{count(found.trainings, 'training')}.", "", comparison.to_text()]
        print_text("\n".join(lines))
    if html is not None:  # last, so that a bad place does not cost the answer
        comparison.to_html(html)
        say(f"Wrote {without_credentials(html)}")
    raise click.exceptions.Exit(0 if found.answered else 1)
