from __future__ import annotations

from collections import Counter

import click

from kit.cli.common import json_option, print_json, print_text, store_option, tag_option


@click.command(short_help="Store a build's test results as a run.")
@click.argument("files", nargs=-1, required=True, metavar="JUNIT.xml...")
@click.option("--experiment", required=True, metavar="NAME", help="Builds with one name are meant to agree.")
@tag_option
@store_option
@json_option
def record(
    files: tuple[str, ...], experiment: str, tags: dict[str, str], store: str | None, as_json: bool
) -> None:
    """Store the test results of one build, from pytest or CTest, as a run.

    The tags describe the build; `commit` and `date` place it in time. Exits 0 once the results are stored,
    even if tests failed: `reprokit compare` judges them.
    """
    from kit.engines.parameters import scrubbed
    from kit.runs.checks import each_result
    from kit.runs.outcomes import OUTCOMES
    from kit.runs.record import CHECKS_FILE
    from kit.runs.recording import record_junit
    from kit.text import count

    run = record_junit(files, experiment=experiment, tags=scrubbed(tags), store=store)
    found = Counter(result.outcome for result in each_result(run.read(CHECKS_FILE)))
    if as_json:
        outcomes = {outcome: found[outcome] for outcome in OUTCOMES}
        print_json({"path": run.path, "status": "ok", "total": found.total(), "outcomes": outcomes})
    else:
        tally = ", ".join(f"{found[outcome]:,} {outcome}" for outcome in OUTCOMES if found[outcome])
        print_text(f"Recorded {count(found.total(), 'result')} ({tally}) as {run.path}")
