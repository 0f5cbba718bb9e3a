"""A comparison as text."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator

from kit.diff.pair import Pair
from kit.diff.study import Study
from kit.report import wording
from kit.report.overview import Overview, groups, overview
from kit.report.privacy import Privacy
from kit.report.settings import settings
from kit.report.tables import ROW_TITLES, row_cells, shown_rows
from kit.report.wording import number
from kit.text import columns, count, printable, shortened

_WIDTH = 110
_WORST_ROWS = 5
_MOST_SETTINGS = 15
_MOST_LISTED = 12


def summary(study: Study, privacy: Privacy, *, trace: bool) -> str:
    pair = study.lead_pair
    shown = overview(study, pair, privacy)
    sections: dict[str, Iterable[str]] = {}
    if len(study.sides) > 2:
        sections["Groups"] = _groups(study, privacy)
    if len(study.sides) == 2 or len(study.groups) > 1:
        sections |= {
            "Compared" if len(study.sides) == 2 else "One pair in detail": _sides(*shown.names),
            "Cause": _causes(shown),
            "Trees": _trees(pair, shown, trace),
            "Rows": _rows(pair, privacy, trace),
            "Metrics": [*columns(shown.metrics), wording.metrics_part(pair)],
            "Settings, data and environment that differ": _settings(pair, privacy),
        }
    sections["Not checked"] = (line for text in shown.unchecked for line in wrapped(text))
    sections["Notes"] = (line for text in shown.notes for line in wrapped(text))
    blocks = [wording.sentence(study, privacy)]
    for title, lines in sections.items():
        if body := [f"  {line}".replace("\n", "\\n") for line in lines if line]:
            blocks.append("\n".join([title, *body]))
    return printable("\n\n".join(blocks))


def wrapped(text: str, *, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, _WIDTH, initial_indent=indent, subsequent_indent=f"{indent}  ", break_on_hyphens=False,
        break_long_words=False,
    )  # fmt: skip


def _sides(a: str, b: str) -> list[str]:
    return [f"A  {a}", f"B  {b}"]


def _groups(study: Study, privacy: Privacy) -> Iterator[str]:
    for position, group in enumerate(groups(study, privacy)[:_MOST_LISTED], 1):
        yield f"{position}. {count(len(group.members), 'member')}{group.traits and ': '}{group.traits}"
        yield from (f"     {name}" for name in group.members[:_MOST_LISTED])
        if rest := group.members[_MOST_LISTED:]:
            yield f"     and {len(rest)} more (--json lists all)"
    if len(study.groups) > _MOST_LISTED:
        yield f"and {count(len(study.groups) - _MOST_LISTED, 'more group')} (--json lists all)"
    yield from wrapped(study.separation.finding)


def _causes(shown: Overview) -> Iterator[str]:
    for cause in shown.causes:
        yield "not known" if cause.cause == "unknown" else f"{cause.cause} ({cause.confidence})"
        yield from wrapped(cause.evidence, indent="  ")
        yield from wrapped(f"Fix: {cause.fix}", indent="  ")


def _trees(pair: Pair, shown: Overview, trace: bool) -> Iterator[str]:
    trees = pair.trees
    if trees is None or trees.equal:
        return
    yield shown.outside
    for found in shown.divergences:
        yield f"{found.title}: {found.place}: {found.kind}"
        yield from (f"  {line}" for line in _sides(found.a, found.b))
    if len(trees.kinds) > 1:
        later = trees.differing - 1
        behind = f"{count(later, 'later tree')} {wording.differ(later)} too; " if later else ""
        yield f"Cascade: {behind}{count(len(trees.kinds), 'node')} in all"
    yield wording.margin_bound(trees)
    if trace and len(trees.split_trees) and pair.tracer:
        yield wording.moving_split(pair.first_that_matters)


def _rows(pair: Pair, privacy: Privacy, trace: bool) -> Iterator[str]:
    rows = pair.rows
    if rows is None or rows.verdict == "identical":
        return
    yield from wording.row_remarks(rows, privacy)
    if not rows.differing:
        return
    flips = f"; {count(rows.label_flips, 'label')} flipped" if rows.labels else ""
    yield f"{rows.differing:,} differ; {rows.beyond_tolerance:,} beyond the tolerance of {rows.tol:g}{flips}"
    if rows.numbers:
        largest = map(number, (rows.max_abs, privacy.ratio(rows.max_rel), privacy.ratio(rows.max_ulp)))
        yield "Largest gap: {} absolute, {} relative, {} ULP".format(*largest)
    if rows.passing_tolerance is not None:
        yield f"Smallest tolerance that these rows pass: {privacy.ratio(rows.passing_tolerance)!r}"
    worst = shown_rows(rows, privacy, picked=rows.worst(_WORST_ROWS), trace=trace).to_pylist()
    cells = row_cells(rows, worst, without=("ulp", "tolerance"))
    titles = ["Worst rows" if name == "row" else ROW_TITLES[name] for name in cells]
    yield from columns([titles, *zip(*cells.values(), strict=True)])
    if trace and pair.trees and pair.tracer is None:
        yield f"Not traced: {wording.why_untraced(pair)}."


def _settings(pair: Pair, privacy: Privacy) -> Iterator[str]:
    differing = settings(pair, privacy, only_differing=True)
    table = [[each.section, each.name, shortened(each.a, 48), shortened(each.b, 48)] for each in differing]
    yield from columns([["", "", "A", "B"], *table[:_MOST_SETTINGS]]) if table else ()
    if rest := table[_MOST_SETTINGS:]:
        yield f"and {len(rest)} more (--json and --html list all)"
