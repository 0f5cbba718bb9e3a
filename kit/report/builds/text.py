"""A build matrix for the terminal, and for a pull request."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from kit.report import markdown as md
from kit.report.builds.details import excerpt, findings, seed_lines
from kit.report.builds.view import View
from kit.report.builds.wording import MARKS, point, spans
from kit.report.terminal import wrapped
from kit.text import columns, count, printable, shortened

_MOST_ENVIRONMENTS, _MOST_CHECKS, _MOST_DETAILED, _MOST_SEEDS = 24, 20, 5, 5
_MOST_LINES = 6


def summary(view: View) -> str:
    troubled = view.matrix.troubled
    sections = [
        *(
            (shortened(each["check"], 200), _details(each))
            for each in map(view.check, troubled[:_MOST_DETAILED])
        ),
        ("Checks by environments", _grid(view) if troubled else ()),
        ("Environments", _environments(view)),
        ("Notes", (line for note in view.notes for line in wrapped(note))),
    ]
    blocks = [view.sentence.replace("\n", "\\n")]
    for title, lines in sections:
        if body := [f"  {line}" for line in lines]:
            blocks.append("\n".join(line.replace("\n", "\\n") for line in (title, *body)))
    return printable("\n\n".join(blocks))


def _details(check: dict[str, Any]) -> Iterator[str]:
    lines = findings(check)
    for line in (*lines[:_MOST_LINES], *seed_lines(check, most=_MOST_SEEDS)):
        yield from wrapped(line)
    if lines[_MOST_LINES:]:
        yield f"and {count(len(lines) - _MOST_LINES, 'more onset')} (--json lists all)"
    for each in check["messages"]:
        first, *rest = excerpt(each["message"])
        yield f"In {spans(each['environments'])}: {first}"
        yield from (f"  {line}" for line in rest)


def _grid(view: View) -> Iterator[str]:
    troubled, width = view.matrix.troubled, min(len(view.columns), _MOST_ENVIRONMENTS)
    cells = {check: view.cells(check)[:width] for check in troubled[:_MOST_CHECKS]}
    rows = [[shortened(view.name(check), 50), *map(MARKS.__getitem__, row)] for check, row in cells.items()]
    yield from columns([["", *map(str, range(1, width + 1))], *rows])
    used = {cell for row in cells.values() for cell in row}
    yield ", ".join(f"{mark} {name}" for name, mark in MARKS.items() if name in used)
    if troubled[_MOST_CHECKS:]:
        yield f"and {count(len(troubled) - _MOST_CHECKS, 'more check')} (--json lists all)"
    if passing := view.matrix.counts["passes"]:
        yield f"Passing everywhere: {count(passing, 'check')}"


def _environment_rows(view: View) -> list[list[str]]:
    return [
        [str(each["number"]), shortened(each["label"], 80), each["host"] or "", point(each)]
        for each in view.environments
    ]


def _environments(view: View) -> Iterator[str]:
    rows = _environment_rows(view)
    yield from columns(rows[:_MOST_ENVIRONMENTS])
    if rows[_MOST_ENVIRONMENTS:]:
        yield f"and {len(rows) - _MOST_ENVIRONMENTS:,} more (--json and --html list all)"


def markdown(view: View) -> str:
    verdict, _, finding = view.sentence.partition(":")
    blocks = [f"**{verdict}:**{md.prose(finding)}"]
    troubled = view.matrix.troubled
    for check in map(view.check, troubled[:_MOST_DETAILED]):
        lines = [*findings(check)[:_MOST_LINES], *seed_lines(check, most=_MOST_SEEDS)]
        said = (" ".join(map(md.code, excerpt(each["message"]))) for each in check["messages"][:1])
        items = [*map(md.prose, lines), *said]
        blocks += [md.code(check["check"]), "\n".join(f"- {item}" for item in items)]
    if troubled[_MOST_DETAILED:]:
        blocks.append(f"And {count(len(troubled) - _MOST_DETAILED, 'more check')}, which the report lists.")
    blocks.append(md.table(("Environment", "Set-up", "Host", "Last run"), _environment_rows(view), md.code))
    blocks += [f"**Note:** {md.prose(note)}" for note in view.notes]
    return "\n\n".join(blocks) + "\n"
